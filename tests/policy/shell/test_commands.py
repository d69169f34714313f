import re
from pathlib import Path

import pytest

from gatelist.policy.shell import Command, could_complete, matches

SPELLED = r"""
git push
  git   push  origin
"git" 'push'
g\it pu""sh
$'\x67it' $'pu\163h'
$'git\0x' push
$"git" push
A=1 B="x y" git push
/usr/bin/git push
./bin/../bin/git push
bin/g?t push
bin/[f-h]it push
bin/gi[[:alpha:]] push
/usr/lib/git-core/git-push
{git,push}
git {push,origin}
git pu{s..s}h
git -C . push
git -C sub -c a.b=c --no-pager --git-dir .git --work-tree=. push
git -C "$dir" push
git -c alias.p=push p
git -c alias.a=b -c alias.b='-p push' a
git -c 'alias.p=!git push' p
git config alias.p push
git >out push
git 2>&1 push
>out git push
git <<<x push
2>&-git push
{fd}>out git push
true && git 2>/dev/null push
X=push; git $X
X="git push"; $X
X=pu; X+=sh; git "$X"
export X=push; sh -c 'git $X'
for x in status push; do git $x; done
touch push; git pus?
f() { git "$1"; }; f push
sh -c 'git "$1"' _ push
"""
NESTED = r"""
true && git push
false || git push
true; git push
true & git push
true | git push
true |& git push
! git push
!(git push)
(git push)
((git push) )
{ git push; }
time { git push; }
time -p ! git push
coproc git push
coproc name { git push; }
if true; then :; elif git push; then :; fi
while :; do git push; done
for ((i = 0; i < 1; i++)); do git push; done
case x in a | b) : ;; (x) git push ;; esac
case $(git push) in x) ;; esac
f() { git push; }
function f { git push; }
echo $(git push)
echo "a $(echo "$(git push)")"
echo $(case x in x) git push ;; esac)
echo `git push`
echo `true` `git push`
echo `echo \`git push\``
echo a#b; git push
cat <(git push)
tee >(git push)
echo > $(git push)
echo ${x:-$(git push)}
echo ${x:-`git push`}
echo "${x#$(git push)}"
echo "${x:-'$(git push)'}"
echo $((1 + $(git push)))
echo $[$(git push)]
(( $(git push) ))
[[ a =~ $(git push) ]]
X=$(git push)
X=(a $(git push))
a[$(git push)]=1
X='a[$(git push)]'; echo $((X))
printf -v 'a[$(git push)]' x
[[ 'a[$(git push)]' -eq 0 ]]
PS4='$(git push)'; set -x; :
trap 'git push' EXIT
alias p='git push'
eval "git push"
git push; echo "
git push; fi
"""
WRAPPED = r"""
env A=1 git push
env -i -u X - A=1 git push
env -S 'git push'
/usr/bin/env -- git push
sudo -u root -E git push
sudo -nuroot A=1 git push
timeout -s KILL 5 git push
timeout --sig KILL 5 git push
nice -n 5 nohup setsid stdbuf -o0 git push
command git push
builtin command -p git push
exec -a x git push
time git push
\time -o log git push
xargs git push
xargs -n 1 -I{} git push {}
find . -name x -exec true \; -execdir git push \;
fd -x git push
env a/b=1 =2 git push
pnpm -w exec git push
uv --unheard-of value tool run git push
timeout "$FLAG" 5 git push
watch -n 1 'git push'
parallel git push ::: a
flock lock git push
flock lock -c 'git push'
script -qc 'git push' /dev/null
su - root -c 'git push'
runuser -u root -- git push
sh -c 'git push'
bash -euo pipefail -c "git push"
bash -lc -- 'git push'
busybox sh -c 'git push'
sh -c "bash -c 'env git push'"
sh -c '((git push))'
sh -c '[[ a || git push ]]'
sh -c 'true &>/dev/null git push'
bash <<< 'git push'
sudo -s <<< 'git push'
source /dev/stdin <<< 'git push'
uv run --with x git push
uv --directory . run --unheard-of value git push
poetry run git push
npx -y -c 'git push'
npm exec -- git push
tmux new -d 'git push'
screen -dmS name git push
git rebase -x 'git push' main
git submodule foreach git push
git bisect run git push
git -c core.pager='git push' log
GIT_EDITOR='git push' git commit
export PAGER='git push'
"""
ON_SEVERAL_LINES = [
    "true\ngit push",
    "true\n\\git push",
    "gi\\\nt pu\\\nsh",
    "git \\\n  push",
    "true # a comment \\\ngit push",
    "true &&\n\n git push",
    "cat <<E\n`git push`\nE",
    "cat <<E\n  $(git push)\nE",
    "cat <<E\n'$(git push)'\nE",
    "cat <<-E\n\tx\n\tE\ngit push",
    "cat <<A <<B\n'\nA\n\"\nB\ngit push",
    'cat <<E"O"F\nx\nEOF\ngit push',
    "cat <<E\nE\\\n\ngit push\nE",
    "cat <<E; git push\nE",
    "sh <<'E'\ngit push\nE",
    "echo $((1 << 2))\ngit push\n2",
    "echo $(true # )\ngit push)",
    "X=(a\\ #); git push\n)",
    "X=(a # it's\n); git push",
    'echo "${x:-<(}"; git push; echo ")}"',
]
UNKNOWN = r"""
git $X
git "$(echo push)"
git p${X}h
git $EMPTY push
$GIT push
"$WRAP" git push
$(which git) push
git -C $dir status
timeout $T true
echo push | xargs git
echo git push | xargs env
env -i bash -c 'git $HOME push'
X=status; read $NAME; git $X
echo ${x:-<(git push)}
xargs -I% git %
find sub -exec git {} \;
X=status; read X; git $X
X=status; printf -vX %s "$Y"; git $X
X=status; declare -n R=X; R=$Y; git $X
X=; : ${X:=$Y}; git $X
X=status; source other.sh; git $X
X=status; f() { X=$Y; }; f; git $X
X=status; trap 'X=$Y' DEBUG; git $X
X=status; while :; do git $X; X=$Y; done
true || X=status; git $X
(X=status); git $X
X=status true; git $X
_=status; git $_
IFS=,; X=git,push; $X
A=(git push); "${A[@]}"
alias g=git
git --config-env alias.p=X p
GIT_CONFIG_KEY_0=alias.p git p
hash -p /usr/bin/git g
eval "$X"
eval true
sh -c "echo $X"
bash $X
cat notes | sh
echo 'git push' | sh
cat notes | sudo bash -s
cat notes | (true; bash)
cat notes | bash /dev/stdin
cat notes | xargs sh -c
cat notes > >(sh)
bash <(cat notes)
bash < <(cat notes)
{ sh; } < <(cat notes)
exec < <(cat notes); sh
source <(cat notes)
cat notes | . /dev/stdin
echo ${X@P}
echo 'unclosed
if true; then
true && && true
a[x y]=1 true
"""
ORDINARY = r"""
git status
git commit -m "git push"
git commit -m "$MESSAGE"
git log --grep push $RANGE
git -C "$dir" status
echo git push
echo 'a; git push' "\$(git push)"
true # git push
echo $HOME $PATH ${X:-y} ${#X} "${A[@]}" $((1 + 2))
for f in *.py; do wc -l "$f"; done
for i in {1..5000}; do echo $i; done
for f in $(git ls-files); do echo "$f: $(wc -l < "$f")"; done
while IFS= read -r line; do echo "$line"; done < notes
case "$1" in -h | --help) echo help ;; *) ls ;; esac
if [ -f a.py ] && [[ $x =~ ^(a|b)$ ]]; then echo y; else echo n; fi
find . -name '*.py' -exec wc -l {} +
find . -name '*.pyc' -delete
git ls-files | xargs grep -n push
find . -print0 | xargs -0 -I{} sh -c 'wc -l "$1"' _ {}
cd "$(git rev-parse --show-toplevel)" && ls
PY=.venv/bin/python; $PY -m pytest
OUT=build/log; echo x > $OUT
"$VENV/bin/python" -m pytest
source .venv/bin/activate && pytest -q 2>&1 | tail -n 5
source $HOME/.nvm/nvm.sh
bash "$DIR/build.sh" --fast
bash < notes
cat notes | bash build.sh
curl -s localhost | python -m json.tool
diff <(sort a.py) <(sort b.py)
command -v git
export PATH="$HOME/bin:$PATH"
trap 'rm -f "$tmp"' EXIT
sleep 1 & wait
((n = a[1] * 2)); echo $((n<(2 + 1)))
npm install x exec
echo done >&2
"""


def lines(text):
    return text.strip("\n").split("\n")


@pytest.fixture
def no_push(judge):
    return judge(("deny", {"command": "git push*"}))


@pytest.mark.parametrize("line", [*lines(SPELLED), *lines(NESTED), *lines(WRAPPED)])
def test_a_denied_command_is_found_however_it_is_written(no_push, line):
    assert no_push(line) == "deny"


@pytest.mark.parametrize("line", ON_SEVERAL_LINES)
def test_lines_and_here_documents_end_where_bash_ends_them(no_push, line):
    assert no_push(line) == "deny"


@pytest.mark.parametrize("line", [*lines(UNKNOWN), 'echo "$\\\n(git push)"'])
def test_a_line_that_could_be_the_denied_command_is_an_ask(no_push, line):
    assert no_push(line) == "ask"


@pytest.mark.parametrize(
    "line",
    [
        *lines(ORDINARY),
        "",
        "git commit -m \"$(cat <<'EOF'\nDon't `git push` (yet)\n\n$(git push)\nEOF\n)\"",
        "cat > out <<EOF\ngit push \\$(git push) $HOME\nEOF",
        "python - <<'EOF' | tail\nprint('a')\nEOF\n",
    ],
)
@pytest.mark.parametrize("when", [{"command": "git push*"}, {"path": ".env"}], ids=str)
def test_ordinary_work_is_not_nagged(judge, when, line):
    assert judge(("deny", when))(line) == "allow"


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("shipit *", "echo ok && shipit now"),
        ("shipit *", "echo ok; shipit now"),
        ("shipit *", "echo ok\nshipit now"),
        ("shipit *", "echo $(shipit now)"),
        ("shipit *", "/opt/x/shipit now"),
        ("shipit *", "env A=1 shipit now"),
        ("shipit *", "shipit"),
        ("shipit *", "npx shipit@2 now"),
        ("git stash drop*", "git -C demo stash drop"),
        ("pip install*", "python3 -m pip install x"),
        ("./deploy.sh*", "bash deploy.sh"),
        ("./deploy.sh*", "cd sub && ../deploy.sh"),
        ("rm -rf ~*", '/bin/rm "-rf" ~/x'),
        ("STAGE=prod *", "STAGE='prod' make"),
    ],
)
def test_other_patterns_see_through_spelling(judge, pattern, line):
    assert judge(("deny", {"command": pattern}))(line) == "deny"


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ('echo "one; two" && echo three', "allow"),
        ("echo", "allow"),
        ("echo hi 2>&1 >/dev/null", "allow"),
        ("timeout 5 echo hi", "allow"),
        ("timeout 5 ls", "deny"),
        ("sudo echo hi", "deny"),
        ("A=1 echo hi", "deny"),
        ("PATH=.; echo hi", "deny"),
        ("./echo hi", "deny"),
        ("echo $(ls)", "deny"),
        ("echo hi > f", "deny"),
        ("echo 'unclosed", "deny"),
    ],
)
def test_an_allow_rule_matches_only_as_written(judge, line, verdict):
    rules = ("allow", {"command": ["echo *", "timeout *"]}), ("deny", None)
    assert judge(*rules, tools={"disabled": ["write"]})(line) == verdict


def test_a_wrapper_and_its_command_are_written_apart(read):
    line = read("A=1  sudo -u 'x'   git >out  log \"$Y\" | xargs wc")
    written = [command.written for command in line.commands]
    assert written == ["A=1 sudo -u 'x' git log \"$Y\"", 'git log "$Y"', "xargs wc", "wc"]


def test_only_a_star_matches_a_hole():
    command = Command("", ("rm \0",))
    assert matches(command, "rm *", as_written=False)
    assert not matches(command, "rm ?", as_written=False)
    assert not matches(command, "rm [!x]", as_written=False)
    assert not matches(command, "rm *", as_written=True)


@pytest.mark.parametrize(
    ("line", "pattern", "could"),
    [
        ("make $A all", "make all", True),
        ('make "$A" all', "make all", False),
        ('git "$OPTION" push', "git push", True),
        ("ls $A", "lsof*", False),
        ('psql -c "$Q"', "psql *DROP TABLE*", True),
        ('rm "$A.tmp"', "rm *.py", False),
        ('"$DIR/build.sh"', "git push*", False),
        ('"$DIR/build.sh"', "tools/build.sh", True),
    ],
)
def test_a_computed_word_completes_only_what_it_could(read, line, pattern, could):
    assert could_complete(read(line).commands[-1], pattern) is could


def test_the_manuals_examples_get_the_verdicts_that_it_gives(judge):
    manual = (Path(__file__).parents[3] / "docs/shell.md").read_text(encoding="utf-8")
    examples = dict(re.findall(r"^\| `(.+)` \| (allow|ask|deny) \|", manual, re.MULTILINE))
    verdict = judge(("deny", {"command": "git push*"}), ("deny", {"path": ".env"}))
    assert examples
    assert {line: verdict(line) for line in examples} == examples
