"""Member names that so many libraries use that the name alone says nothing about its owner."""

import re

_WORDS = """
abort accept add addall addargument addeventlistener addhandler addheader addlistener
addrange address all andthen any append appendchild apply args asbytes asdict asmut asref assert
asslice asstr astype attach begin bind body buffer build bytes call cancel capacity cause channel
charat check children classname cleanup clear client clone close code collect commit compare
compareto compile complete concat config connect connection contains containskey containsvalue
content contentlength contenttype context copy count create cstr current data debug decode deepcopy
default delete description destroy detach disconnect dispatch dispose do done dump each emit empty
encode end endswith entries entryset equal equals err error errorf errors eval execute exists exit
extend fail fatal fatalf fetch file filename fill filter filtermap find findall findbyid findindex
findone first flags flatmap flush foreach format from frombytes fromdict fromjson fromstr
fromstring get getall getattribute getbody getbytes getcause getclass getcode getcontext getcount
getdata getenumerator getfile gethashcode getheader getheaders gethost getid getinstance getitem
getkey getlength getline getlogger getmessage getmut getname getorelse getparent getpath getpid
getport getproperty getquery getscheme getsize getstatus getstatuscode getstring gettext gettime
gettype geturl getvalue group groupby handle handler has hash hashcode haskey hasnext head header
headers helper host id includes index indexof info init initialize input insert inspect into
intoinner intoiter invoke is isalive iscancelled isclosed isdir isempty isenabled isfile isnone
isok isopen isset issome isvalid items iter iterator itermut join json key keys keyset kill kind
last lastindexof lastmodified len length level line lines list listen load localaddr location lock
log logf logger lookup main map maperr mark marshal marshaljson match matches max merge message
method min mode name new next nextelement now off offset ok on once onclose onerror open options
orderby orelse output parallel params parent parse password path peek pipe pop popback port
position post print printf println process push pushback put putall query range raw read readall
readbyte reader readfile readint readline readlines readstring readtoend ready receive recv reduce
register reject release remoteaddr remove removeall removeat removelistener render replace
replaceall request reset resolve response result resume roundtrip run save scan scheme search seek
select send sendall servehttp server set setattribute setdeadline setdefault setheader setlevel
setname setstate settext settimeout setup setvalue shift shutdown size skip slice sort sortby
sortbykey source split splitat start startswith stat state status statuscode stop store stream
string strip sum sync take teardown test text then time timeout title toa toarray tobytearray
tobytes todict tofixed tofloat toh toint toisostring tojson tojsonstring token tolist tolowercase
tonumber toowned topath tos tostr tostring tosym touppercase tovec trim trygetvalue type unlock
unmarshaljson unwrap unwrapor update url use user valid validate value valueof values version wait
warn warning withcapacity withcontext write writeall writebyte writefile writeheader writeint
writeline writer writestring writeto
"""
_COMMON = frozenset(_WORDS.split())


def folded(name: str) -> str:
    """`is_empty`, `isEmpty` and `IsEmpty` alike."""
    return re.sub(r"[\W_]", "", name).lower()


def is_common(name: str) -> bool:
    return len(name) < 3 or name.startswith("__") or (name[0] != "_" and folded(name) in _COMMON)


def is_compound(name: str) -> bool:
    return bool(re.search(r"[a-z\d][A-Z]|[^_]_[^_]|^[_#]|[A-Z]{2}[a-z]", name))
