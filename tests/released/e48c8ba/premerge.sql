BEGIN TRANSACTION;
CREATE TABLE premerge_inbox_v1 (
	id VARCHAR(40) NOT NULL, 
	job TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "premerge_inbox_v1" VALUES('1798914144565299624-86f8938c08e6b06a','{"version":1,"delivery":"waiting","kind":"comment","installation":77,"repo":"acme/shop","repo_id":1,"sender":"writer","number":1,"is_pull":false,"title":"Totals are wrong","description":"By a cent.","text":"@premerge /help","comment_id":1007,"thread_id":null,"location":"","head":null,"draft":false}');
COMMIT;
