BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('048f4341-0a69-482e-909b-e0d0ff80b204','jobs-v1',1798914138000,1798914138000,'premerge');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('admit-answering',1,'admit','{"request":"slow","problem":null}',NULL,NULL,1798914139702,1798914139717,'portable_json','premerge',1798914139000);
INSERT INTO "operation_outputs" VALUES('admit-posting',1,'admit','{"request":"quick","problem":null}',NULL,NULL,1798914139703,1798914139721,'portable_json','premerge',1798914139000);
INSERT INTO "operation_outputs" VALUES('admit-answering',2,'answer',NULL,NULL,'answer-answering',1798914139723,1798914139726,NULL,'premerge',1798914139000);
INSERT INTO "operation_outputs" VALUES('admit-posting',2,'answer',NULL,NULL,'answer-posting',1798914139725,1798914139733,NULL,'premerge',1798914139000);
INSERT INTO "operation_outputs" VALUES('admit-reviewed',1,'admit','{"request":"review","problem":null}',NULL,NULL,1798914139705,1798914139722,'portable_json','premerge',1798914139000);
INSERT INTO "operation_outputs" VALUES('admit-reviewed',2,'answer',NULL,NULL,'answer-reviewed',1798914139880,1798914139887,NULL,'premerge',1798914139000);
INSERT INTO "operation_outputs" VALUES('answer-posting',1,'answer','{"bodies":["Answered before the upgrade."],"review":null}',NULL,NULL,1798914139746,1798914139888,'portable_json','premerge',1798914139000);
INSERT INTO "operation_outputs" VALUES('answer-reviewed',1,'answer','{"bodies":[],"review":{"commit":"740949dcd4b60a3f5bf8e0b3b2ad91ce4bd0cf4c","summary":["**Complete review of 3 changed lines: 1 finding (1 high).**\n\nCompared: pull request acme/shop#2\n\nscripted: 2 calls, 435 tokens in, 43 out."],"remarks":[{"fingerprint":"92f456f022fc7571","inline":{"path":"cart.py","line":2,"side":"RIGHT","body":"**High: Off by one**\n\nThe total is one short."},"prose":["`cart.py:2`\n\n**High: Off by one**\n\nThe total is one short."]}]}}',NULL,NULL,1798914139907,1798914140423,'portable_json','premerge',1798914140000);
CREATE TABLE premerge_leases_v1 (
	name VARCHAR(200) NOT NULL, 
	holder VARCHAR(32) NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE premerge_runners_v1 (
	id VARCHAR(32) NOT NULL, 
	beat DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "premerge_runners_v1" VALUES('3abe2f3553319f8d',1.79891414371820163725e+09);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('7E58760FBEC38051AA02C1DEDCF2E3B6','admit',NULL,NULL,NULL,NULL,1,1,1.0,1798914138000,1798914138685,'premerge',NULL,500,NULL,NULL);
INSERT INTO "queues" VALUES('9B4C1347A4EE04B4FF6451380D44981B','answer',NULL,32,NULL,NULL,1,1,0.1,1798914138000,1798914138696,'premerge',4,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('admit-answering','{"namedArgs":{},"positionalArgs":[{"version":1,"delivery":"answering","kind":"comment","installation":77,"repo":"acme/shop","repo_id":1,"sender":"writer","number":1,"is_pull":false,"title":"Totals are wrong","description":"By a cent.","text":"@premerge slow","comment_id":1001,"thread_id":null,"location":"","head":null,"draft":false}]}',1798914139000);
INSERT INTO "workflow_input" VALUES('admit-posting','{"namedArgs":{},"positionalArgs":[{"version":1,"delivery":"posting","kind":"comment","installation":77,"repo":"acme/shop","repo_id":1,"sender":"writer","number":1,"is_pull":false,"title":"Totals are wrong","description":"By a cent.","text":"@premerge quick","comment_id":1002,"thread_id":null,"location":"","head":null,"draft":false}]}',1798914139000);
INSERT INTO "workflow_input" VALUES('admit-reviewed','{"namedArgs":{},"positionalArgs":[{"version":1,"delivery":"reviewed","kind":"comment","installation":77,"repo":"acme/shop","repo_id":1,"sender":"writer","number":2,"is_pull":true,"title":"Round totals","description":"","text":"@premerge review","comment_id":1003,"thread_id":null,"location":"","head":null,"draft":false}]}',1798914139000);
INSERT INTO "workflow_input" VALUES('answer-answering','{"namedArgs":{},"positionalArgs":[{"version":1,"delivery":"answering","kind":"comment","installation":77,"repo":"acme/shop","repo_id":1,"sender":"writer","number":1,"is_pull":false,"title":"Totals are wrong","description":"By a cent.","text":"@premerge slow","comment_id":1001,"thread_id":null,"location":"","head":null,"draft":false},{"request":"slow","problem":null}]}',1798914139000);
INSERT INTO "workflow_input" VALUES('answer-posting','{"namedArgs":{},"positionalArgs":[{"version":1,"delivery":"posting","kind":"comment","installation":77,"repo":"acme/shop","repo_id":1,"sender":"writer","number":1,"is_pull":false,"title":"Totals are wrong","description":"By a cent.","text":"@premerge quick","comment_id":1002,"thread_id":null,"location":"","head":null,"draft":false},{"request":"quick","problem":null}]}',1798914139000);
INSERT INTO "workflow_input" VALUES('answer-reviewed','{"namedArgs":{},"positionalArgs":[{"version":1,"delivery":"reviewed","kind":"comment","installation":77,"repo":"acme/shop","repo_id":1,"sender":"writer","number":2,"is_pull":true,"title":"Round totals","description":"","text":"@premerge review","comment_id":1003,"thread_id":null,"location":"","head":null,"draft":false},{"request":"review","problem":null}]}',1798914139000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('admit-posting','null',NULL,1798914139000);
INSERT INTO "workflow_output" VALUES('admit-answering','null',NULL,1798914139000);
INSERT INTO "workflow_output" VALUES('admit-reviewed','null',NULL,1798914139000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('admit-answering','SUCCESS','admit',NULL,NULL,NULL,NULL,NULL,NULL,'3abe2f3553319f8d',1798914139000,1798914139000,'jobs-v1','',NULL,NULL,1,'admit',NULL,NULL,NULL,1798914139000,NULL,0,'77',NULL,NULL,NULL,'portable_json',NULL,0,0,1798914139000,'null',NULL,NULL,0,'premerge','3cf93d29-7cad-4415-9822-c18e303bb0e6',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('admit-posting','SUCCESS','admit',NULL,NULL,NULL,NULL,NULL,NULL,'3abe2f3553319f8d',1798914139000,1798914139000,'jobs-v1','',NULL,NULL,1,'admit',NULL,NULL,NULL,1798914139000,NULL,0,'77',NULL,NULL,NULL,'portable_json',NULL,0,0,1798914139000,'null',NULL,NULL,0,'premerge','9fd17bd8-5f41-4840-b276-f41ed02602a9',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('admit-reviewed','SUCCESS','admit',NULL,NULL,NULL,NULL,NULL,NULL,'3abe2f3553319f8d',1798914139000,1798914139000,'jobs-v1','',NULL,NULL,1,'admit',NULL,NULL,NULL,1798914139000,NULL,0,'77',NULL,NULL,NULL,'portable_json',NULL,0,0,1798914139000,'null',NULL,NULL,0,'premerge','e41b8961-358d-468e-9678-e2420f021b2f',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('answer-answering','PENDING','answer',NULL,NULL,NULL,NULL,NULL,NULL,'3abe2f3553319f8d',1798914139000,1798914139000,'jobs-v1','',NULL,NULL,1,'answer',NULL,NULL,NULL,1798914139000,NULL,0,'77',NULL,'089b76e7-27c6-4428-be5f-137b4b29d198','admit-answering','portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'premerge','e7280917-61cd-4d57-97f6-5d8fd5341773',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('answer-posting','PENDING','answer',NULL,NULL,NULL,NULL,NULL,NULL,'3abe2f3553319f8d',1798914139000,1798914139000,'jobs-v1','',NULL,NULL,1,'answer',NULL,NULL,NULL,1798914139000,NULL,0,'77',NULL,'089b76e7-27c6-4428-be5f-137b4b29d198','admit-posting','portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'premerge','cd24ee41-cacf-4042-bc3d-04e7c5f64c55',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('answer-reviewed','PENDING','answer',NULL,NULL,NULL,NULL,NULL,NULL,'3abe2f3553319f8d',1798914139000,1798914139000,'jobs-v1','',NULL,NULL,1,'answer',NULL,NULL,NULL,1798914139000,NULL,0,'77',NULL,'edd66f13-23a3-463e-85f7-66a65a10365f','admit-reviewed','portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'premerge','e092c12d-ffc2-46ef-aa81-d9f8909b375e',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
