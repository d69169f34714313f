import pytest

from tests.policy.shell.test_commands import lines

STEERING = r"""
for PATH in /tmp; do ls; done
select LD_PRELOAD in x.so; do ls; done
for https_proxy in x; do ls; done
for ((PATH = 1; 0; )); do ls; done
case $((PATH=1)) in *) ls ;; esac
echo $((PATH=1))
echo $[HOME += 1]
echo $((--PATH))
echo $((PATH[0] <<= 1))
echo $(("PA"TH=1))
echo $(("$empty"PATH=1))
echo $(($"PATH"=1))
echo $((PERL$((5))LIB=1))
echo $((PA${empty}TH=1))
echo $((PATH $empty = 1))
echo $((${x:-PATH}=1))
echo $(( $(echo PATH=1) ))
echo ${BASH_ENV:=x}
echo ${x:-${IFS=a}}
echo ${CDPATH[a[0]]:=x}
echo ${a[PATH=1]}
echo ${HOME:PATH=1}
echo {PATH}>/dev/null
{ echo; } {PATH[0]}<notes
echo <<< $((PATH=1))
for x in PATH=1; do echo $((x)); done
for x in PATH; do echo ${!x:=1}; done
echo ${x:=PATH=1} $((x))
echo PATH=1; echo $((_))
read x; echo $((x))
read -r -a PATH
read "$NAME"
printf -v PATH /tmp
printf -vPATH /tmp
printf %n PATH
printf $(echo -v PATH /tmp)
[ -v 'a[PATH=1]' ]
[[ PATH=1 -eq 1 ]]
"""
HARMLESS = r"""
for f in *.py; do echo $f; done
for FILE in a b; do echo "${FILE:0:3}" ${#FILE} $((${#FILE} + 1)); done
for ((i = 0; i < MAX_JOBS; i++)); do echo $i; done
for i in 1 {2..4}; do echo $(($i * 2)) $((10#$i + $((i)))); done
echo $((~RANDOM % 6)) $((SHELL_LEVEL == 1)) ${x:=1} ${a[@]} ${!a[@]}
echo $PATH ${HOME:-x} ${X:-PATH=1} PATH=1 '$((PATH=1))'
echo {fd}>/dev/null
read -p API_KEY answer
printf '%s\n' PATH "$X"
printf "$MESSAGE"
[[ $COUNT -gt 1 ]]
"""


@pytest.fixture
def allow_list(judge):
    allowed = ["ls *", "echo *", "printf *", "read *", "[[] *", "[[][[] *"]
    return judge(("allow", {"command": allowed}), ("deny", None))


@pytest.mark.parametrize("line", lines(STEERING))
def test_an_allow_list_does_not_let_a_steering_variable_be_set(allow_list, judge, line):
    assert allow_list(f"{line}; ls") == "deny"
    assert judge(("deny", {"command": "git push*"}))(f"{line}; ls") == "allow"


@pytest.mark.parametrize("line", lines(HARMLESS))
def test_an_allow_list_lets_other_variables_be_set(allow_list, line):
    assert allow_list(line) == "allow"


@pytest.mark.parametrize(
    "line", ["for PATH in /tmp; do ls; done", "echo $((PATH=1))", "export PATH=/tmp", "read PATH"]
)
def test_a_rule_on_an_assignment_sees_its_other_forms(judge, line):
    assert judge(("deny", {"command": "PATH=*"}))(line) == "deny"


def test_an_allow_rule_can_name_a_loops_assignment(judge):
    verdict = judge(("allow", {"command": ["ls *", "NODE_ENV=test"]}), ("deny", None))
    assert verdict("for NODE_ENV in test; do ls; done") == "allow"
    assert verdict("for NODE_ENV in test live; do ls; done") == "deny"
