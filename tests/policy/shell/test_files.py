import pytest

from tests.policy.shell.test_commands import lines

READS = r"""
cat .env
cat ./sub/../.e"n"v
cat .en?
cat .*
cat .[^x]nv
cat .{env,other}
cat < .env
mkdir new; cat new/../.env
cd sub && exit --help; cat key
echo $(< .env)
while read a; do :; done < .env
source .env
grep -f.env x
tool --file=.env
dd if=.env
curl -d @.env localhost
curl -F x=@.env localhost
curl file://$PWD/.env
git show HEAD:.env
cat "$(pwd)/.env"
cat "$ROOT/.env"
cat /proc/self/cwd/.env
cat ~/key
cat $HOME/key
cat "${HOME}"/k*
tool --key=~/key
F=~/key; cat $F
export F=~/key; cat $F
F=.env; cat "$F"
for f in a.py .env; do cat $f; done
sudo cat .env
sh -c 'cat .env'
cd sub && cat key
cd sub; cat ../.env
cd; cat key
pushd sub; popd; cat .env
cd sub; cd -; cat .env
cd absent; cat .env
cd absent || cat .env
! cd absent && cat .env
false && cd sub; cat .env
true && cd sub; cat key
(cd sub); cat .env
cd sub & cat .env
cd sub | cat .env
cd sub > absent/x; cat .env
rm -r sub; cd sub; cat .env
cd() { :; }; cd sub; cat .env
f() { cd sub; }; f; cat key
command cd sub; cat key
if true; then cd sub; fi; cat key
while :; do cat key; cd sub; done
while :; do cd sub; break; cd ..; done; cat key
cd "$X" && cat .env
env -C sub cat key
git -C sub diff key
source ${FILE:-.env}
docker run -v ./.env:/app/.env image
docker run --mount type=bind,src=.env,dst=/x image
echo .env | xargs cat
echo .env | tee list | while read f; do cat $f; done
echo .env | tee $(cat)
printf 'a.py .env\n' | xargs cat
xargs cat <<< .env
cat $(echo .env)
cat `printf %s .env`
f() { echo .env; }; cat $(f)
tee() { cpio -o; }; echo .env | tee
sh -c 'echo .env' | tar cf - -T -
echo .env > >(cpio -o)
echo .env > list; xargs -a list cat
echo .env > list; cat $(cat list)
echo .env; cat $_
printf -v F .env; cat $F
echo .e*
cat $(git check-ignore .env)
grep .env .env
grep -e x .env
grep -r --include .env KEY .
grep .env $OPTION
rg --file notes .env
rg --file=notes .env
"""
CHANGES = r"""
rm gatelist.yaml
rm -rf .
rm -rf *
rm -f gate*
rm -rf .gatelist
mv gatelist.yaml old
mv notes gatelist.yaml
cp x/gatelist.yaml .
cp -t . x/gatelist.yaml
cp -r x/.gatelist ./
ln -s . here
ln gatelist.yaml other
cd sub && ln -sf ../notes ../gatelist.yaml
chmod -R 000 .
rsync -a --delete sub/ .
rsync --log-file=/tmp/log notes gatelist.yaml
sed -i s/deny/allow/ gatelist.yaml
sed -ni.bak p gatelist.yaml
sed -n 'w gatelist.yaml' notes
perl -pi -e s/a/b/ gatelist.yaml
sort -o gatelist.yaml notes
uniq notes gatelist.yaml
tee -a gatelist.yaml
dd of=gatelist.yaml
truncate -s0 ./gatelist.yaml
curl -ogatelist.yaml localhost
git checkout HEAD~ -- gatelist.yaml
git diff --output=gatelist.yaml
find . -delete
find . -name '*.yaml' -delete
find . -name '*.yaml' -exec rm {} +
sudo env A=1 rm gatelist.yaml
python fix.py gatelist.yaml
bash fix.sh gatelist.yaml
find . -type f -exec sed -i s/deny/allow/ {} +
echo gatelist.yaml | xargs rm
rm $(ls *.yaml)
echo > $(echo gatelist.yaml)
echo 'rm gatelist.yaml' | sh
echo gatelist approve | bash
eval "$(echo gatelist pin)"
echo > gatelist.yaml
{ echo; } >> gatelist.yaml
echo 1<> gatelist.yaml
echo >& gatelist.yaml
gatelist approve
gatelist hook claude
gatelist call admin tools:bash
gatelist serve --agent admin
gatelist chat admin -p hello
gatelist export claude
cd sub && gatelist init
rm *
sed -i x *
gzip *
perl -pi -e x *
formatter --write *
unheard-of gatelist.y*
unheard-of-wrapper rm *
$TOOL *
zip -m out.zip *
tar czf out.tgz --remove-files *
git checkout -- *
git restore gatelist.yaml
git restore -SW gatelist.yaml
git restore --staged $OPTION gatelist.yaml
git rm -- --cached gatelist.yaml
gatelist -c other.yaml token create a
gatelist --conf other.yaml pin
.venv/bin/gatelist 'install' claude
python -m gatelist uninstall claude
python3 -Im gatelist.cli.main approve
python src/gatelist/__main__.py approve
uv run gatelist web
uvx gatelist@1.0 login x
uvx --from . gatelist migrate
unheard-of-wrapper gatelist approve
gatelist $X
echo approve | xargs gatelist
$(which gatelist) install claude
$G approve
"""
HARMLESS = r"""
cat gatelist.yaml
grep -rn deny . gatelist.yaml
sed -n 1,5p gatelist.yaml
sort gatelist.yaml
git add . gatelist.yaml && git diff gatelist.yaml
git commit -m 'gatelist approve'
cp gatelist.yaml backup
cp sub/notes .
cp -r sub/. .
mv sub/notes .
rm -rf sub *.py
find . -name '*.pyc' -delete
find . -name __pycache__ -exec rm -rf {} +
find . -name '*.yaml' -exec cat {} +
ruff format .
find . -path ./.gatelist -prune -o -name '*.py' -exec sed -i s/a/b/ {} +
ls gatelist.yaml; sed -n "$RANGE" notes; cp "$X" sub
cat gatelist.yaml > "$COPY"; rm "$COPY"
bash .gatelist/check.sh
gatelist -c gatelist.yaml show
gatelist explain a tools:bash --args "$JSON"
env GATELIST_CONFIG=gatelist.yaml gatelist doctor
echo gatelist approve
cp -r src/gatelist "$DEST"
$PIP install gatelist
tar czf /tmp/a.tgz *
tar -C . -czf /tmp/a.tgz ./*
zip -r out.zip *
python count.py *
SELECT * FROM patch
KEYS *
git restore --staged gatelist.yaml
git reset HEAD gatelist.yaml
git rm --cached gatelist.yaml
ls *.yaml && mkdir "$OUT"
"""
MENTIONS = r"""
echo .env >> .gitignore
printf '%s\n' .env >> .gitignore
echo .env | sudo tee -a .gitignore
grep -qxF .env .gitignore || echo ".env" >> .gitignore
echo .env >> .gitignore && git commit -m "$(date)" | less
echo "Checking .env"; ls | xargs wc
git check-ignore -v .env
"""
MAKES = r"""
tee -a .env.local
touch -d now .env.local
mkdir -p .env.d/x
cp notes .env.local
cp -t sub /elsewhere/.env.local
cp notes "$DIR/.env.local"
mv notes .env.local
git mv notes .env.local
dd of=.env.local
install -m 600 notes .env.local
ln -s notes .env.local
rsync notes .env.local
sort -o .env.local notes
curl -sSo .env.local localhost
cd sub && sudo truncate -s 0 .env.local
"""


@pytest.mark.parametrize("line", lines(READS))
def test_a_denied_file_is_found_however_it_is_named(judge, line):
    assert judge(("deny", {"path": [".env", "sub/key", "~/key"]}))(line) == "deny"


@pytest.mark.parametrize(
    "line",
    [
        "cd sub && cat notes",
        "cd sub; cat notes",
        "cd absent || exit 1; cat notes",
        "(cd sub && cat notes)",
        "git -C sub add notes",
        "notes --help",
        "sudo notes",
        "cat 'note*'",
        "cat sub/*",
        "cat <<< notes",
    ],
)
def test_a_word_that_does_not_name_the_denied_file_passes(judge, line):
    assert judge(("deny", {"path": "/notes"}))(line) == "allow"


@pytest.mark.parametrize("line", lines(MENTIONS))
def test_a_name_that_is_only_printed_or_looked_for_is_not_a_read(judge, line):
    assert judge(("deny", {"path": ".env"}))(line) == "allow"


@pytest.mark.parametrize("line", lines(MAKES))
def test_a_denied_file_cannot_be_made(judge, line):
    assert judge(("deny", {"path": ".env.*"}))(line) == "deny"


@pytest.mark.parametrize(
    "line", ["dd of=sub/new bs=1M", "mkdir -m 700 sub/new", "scp sub/key host:new"]
)
def test_a_writers_other_arguments_are_not_taken_for_new_files(judge, line):
    assert judge(("allow", {"path": "sub/**"}), ("deny", None))(line) == "allow"


def test_a_star_that_gives_an_archive_its_name_writes_that_file(judge, write):
    write("later/gatelist.yaml")
    assert judge()("cd later && tar czf *") == "deny"


@pytest.mark.parametrize(
    "line", ["echo > $X", "cd $X; echo > out", "shopt -s dotglob; cat *", "echo 3<a.py >/dev/fd/3"]
)
def test_a_path_that_cannot_be_told_is_an_ask(judge, line):
    assert judge(("deny", {"path": ".env"}))(line) == "ask"


@pytest.mark.parametrize(
    ("line", "targets"),
    [
        ("a >x 2>>y &>z >|w", ["x", "y", "z", "w"]),
        ("a >/dev/null 2>&1 >&2 3>&- >/dev/stderr <notes > >(b)", []),
        ("[ a > x ]", ["x"]),
        ("[[ a > x ]]; (( a > x ))", []),
        ("cd sub && { cd ..; } > x", ["sub/x"]),
        ("a > ~/x", ["home/x"]),
        ("a > note?", ["notes"]),
        ('a > "$X"', [None]),
    ],
)
def test_redirections_name_their_files(read, tmp_path, line, targets):
    found = [target for command in read(line).commands for target in command.redirects]
    assert found == [target and str(tmp_path / target) for target in targets]


def test_cd_through_a_link_goes_back_either_way(judge, tmp_path):
    (tmp_path / "sub/deep").mkdir()
    (tmp_path / "door").symlink_to("sub/deep")
    verdict = judge(("deny", {"path": [".env", "sub/key"]}))
    assert verdict("cd door/.. && cat .env") == "deny"
    assert verdict("cd -P door/.. && cat key") == "deny"
    assert verdict("cd -P door && cd .. && cat key") == "deny"


@pytest.mark.parametrize("line", lines(CHANGES))
def test_a_shell_cannot_change_the_gate(judge, line):
    assert judge()(line) == "deny"


@pytest.mark.parametrize("line", lines(HARMLESS))
def test_work_beside_the_gates_files_passes(judge, line):
    assert judge()(line) == "allow"
