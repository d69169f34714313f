"""The everyday English of work with software. Nothing here is about one server's tools."""

EMPTY_WORDS = frozenset(
    """a about all am an and any are as at be by can could did do does for from has have here how i
    if in into is it its me my of on or our please s should so some that the their them then there
    these this to us use using want was we were will with would you your""".split()  # noqa: SIM905
)

SHORT_FORMS = {
    "pr": "pull request",
    "mr": "merge request",
    "repo": "repository",
    "dir": "directory",
    "db": "database",
    "js": "javascript",
    "env": "environment",
    "config": "configuration",
    "doc": "document",
    "msg": "message",
    "info": "information",
    "img": "image",
    "k8s": "kubernetes",
    "auth": "authentication",
    "org": "organization",
    "app": "application",
    "ls": "list",
    "rm": "remove",
    "mv": "move",
    "cp": "copy",
    "mkdir": "create directory",
    "cat": "read file",
    "dm": "direct message",
    "tz": "timezone",
    "var": "variable",
}

# The words of a line may stand for each other.
ALIKE = """
create make new add start open generate initialize register insert
get read show view see fetch retrieve load display print inspect open look check dump what
list enumerate show which what exist available who
search find look locate query lookup grep discover recall where filter
update edit change modify set alter replace patch amend revise adjust fix
delete remove erase drop forget destroy discard purge clear wipe
write save store record persist put remember overwrite
send post publish announce notify tell broadcast share
reply respond answer response
run execute evaluate invoke launch trigger
stop cancel abort kill terminate halt end
close quit exit shut finish resolve
move rename relocate transfer
copy duplicate clone fork
upload attach push import
download export pull
compare diff difference change
merge combine land join integrate squash
switch checkout select
select choose pick option
click press tap hit push button
type enter input fill
navigate go visit browse open
back previous return undo
undo revert reset restore rollback
wait pause sleep delay until
convert translate transform
compress zip gzip archive
link connect relation relationship associate unlink
approve review accept reject
dismiss handle accept confirm
schedule book plan calendar meeting event appointment
deploy release ship rollout
sum add total plus
count number many
capture screenshot snapshot
hover mouse
allow permit permission access authorize
sync refresh update rebase
folder directory
file document
image picture photo png jpg screenshot media
issue bug ticket task defect problem report
comment note feedback remark
message chat text conversation
user person people member account colleague teammate developer someone who customer contact
profile email bio contact
history log recent latest past activity
status state health check ci pass
information detail metadata property attribute
size large big space dimension
structure tree hierarchy layout outline nested
multiple several many batch bulk
page website site web url browser
dialog alert popup modal prompt
window viewport screen
error exception warning failure console crash
network http api traffic
reaction emoji like thumbs
channel room group team
time date clock today now current hour when
memory knowledge remember recall know forget fact
fact observation
entity node item object record
table database sql row
mail email inbox
code source function script javascript
key keyboard shortcut enter
label tag
payment charge invoice bill refund
"""
