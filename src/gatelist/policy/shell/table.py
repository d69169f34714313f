"""What each known program does with its arguments. docs/shell.md explains the notation.

A row is `NAMES: OPERANDS; CLAUSE; ...`, and may go on over indented lines. It is text so that
loading costs nothing: a row is parsed when a line first names its program.
"""

TABLE = """
*: any...; skip --exclude --exclude-dir --exclude-pattern --extend-exclude --ignore-pattern
    --ignore? --ignore-glob --skip?; text --message --title --body --description --grep

# The shell's own, and programs that open no file
echo: word...; ordered
printf: word...; ordered; text -v; -v => word=maybe
test, [, [[: name...; plain; silent
true, false, sleep, pwd, exit, return, seq, expr, uname, id, whoami, kill, pkill, pgrep, ps: text...
which, type, whereis, man, tldr, help, apropos: text...
cd, pushd, popd: list...
source, .: read maybe...; ordered
export, alias, eval, trap, read, declare, local, lsof, gatelist: maybe...
date: text...; text -d --date; name -r --reference; read -f --file
mktemp: text...
basename, dirname: word...
tr, pbcopy, wl-copy: text...; filter

# Looking at names
ls, dir, vdir: list...; skip -I --ignore --hide; text -w -T; -d --directory => list=name
eza, exa, lsd: list...; skip -I; text -L --level
tree: list...; skip -I; word -P; text -L; write -o; --fromfile => list=read
du: list...; text -d -B -t --max-depth; read -X --exclude-from --files0-from
stat, df, realpath, readlink, getfacl, lsattr, namei: name...; text --format --printf
find, gfind: list...; single-dash; word -name -iname -path -ipath -wholename -regex -iregex -lname;
    text -type -maxdepth -mindepth -size -perm -user -group -mtime -mmin -printf;
    name -newer -samefile; read -files0-from; write -fprint -fprint0 -fprintf -fls
fd, fdfind: word list...; skip -E; text -e -t -d -S --extension --type --max-depth;
    list --search-path --base-directory; read --ignore-file

# Reading
cat, tac, rev, zcat, bzcat, xzcat, zstdcat, more, wc, cksum, sum, b2sum: read...; filter
md5, md5sum, sha1sum, sha224sum, sha256sum, sha384sum, sha512sum: read...; filter
shasum: read...; text -a; filter
head, tail: read...; text -n -c --lines --bytes --pid; filter
less: read...; text -p -P -x; write -o -O --log-file --LOG-FILE; filter
bat, batcat: read...; text -l -r -H --language --line-range --style --theme; line --pager; filter
nl: read...; text -b -n -s -v -w; filter
cut: read...; text -b -c -d -f --delimiter --fields --characters --output-delimiter; filter
paste: read...; text -d --delimiters; filter
join: read...; text -1 -2 -a -e -j -o -t -v; filter
column: read...; text -c -N -o -s; filter
fold, fmt, expand, unexpand, pr: read...; text -w --width; filter
od: read...; text -A -j -N -t; filter
hexdump, strings: read...; text -n; filter
file: read...; read -f -m
cmp, comm: read...
diff, colordiff: read...; skip -x; text -I -U -C -W -F --label; read -X --exclude-from
sort: read...; text -k -t -S --key --field-separator; write -o --output; maybe -T;
    line --compress-program; filter
uniq: read write; text -f -s -w; filter
shuf: read...; text -n -i; write -o --output; -e => read=word; filter
xxd: read write; single-dash; text -c -g -l -s -o -n -cols -len; filter
base64, base32: read...; text -w -b --wrap; write -o --output; filter
iconv: read...; text -f -t --from-code --to-code; write -o --output; filter
split, csplit: read any...; text -a -b -l -n -C; line --filter
json.tool: read write; text --indent; filter
grep, egrep, fgrep, zgrep, ggrep: word read...; word -e --regexp; read -f --file --exclude-from;
    instead -e -f --regexp --file; select --include; filter;
    text -A -B -C -m -d -D --after-context --before-context --context --max-count --label;
    -v -l -L -c -q --invert-match --files-with-matches --count --quiet => word=text
rg: word read...; word -e --regexp; read -f --file --ignore-file; select -g --glob --iglob;
    instead -e -f --regexp --file --files; line --pre; filter;
    text -A -B -C -m -M -t -T -r -j -d -E --type --type-not --type-add --replace --max-count
    --max-depth --max-columns --context --after-context --before-context --color --sort;
    -v -l -c -q --invert-match --files-with-matches --count --quiet => word=text;
    --files => read=list
ag, ack: word read...; skip --ignore --ignore-dir; select -G; text -A -B -C -m; instead --match;
    line --pager; filter
jq, gojq, jaq: text read...; text --arg*2 --argjson*2 --indent; maybe --slurpfile*2 --rawfile*2 -L;
    instead -f --from-file; --args --jsonargs => read=maybe; filter
yq: text maybe...; text -o -p -I --output-format --input-format --indent; select --from-file;
    instead --from-file; -i --inplace --in-place => maybe=existing; filter
yq e, yq eval, yq ea, yq eval-all: text maybe...; -i --inplace => maybe=existing
sed, gsed: sed read...; sed -e --expression; maybe -f --file; text -l -i? -I?; filter;
    instead -e -f --expression --file; -i -I --in-place => read=write; same -i=--in-place
awk, gawk, mawk, nawk: awk maybe...; awk -e --source; maybe -f -E -v --file; filter;
    text -F -i --include; instead -e -f -E --source --file; -i --include => maybe=existing
yamllint, shellcheck, hadolint, actionlint, flake8, pylint, pyright, cloc, tokei: maybe...;
    write --output-file --output --out --report-file

# Changing
tee, sponge: write...; filter
touch: write...; text -d -t --date; name -r --reference
truncate: write...; text -s --size; name -r --reference
mkdir, mkfifo: write...; text -m --mode
rm, grm: write...; -r -R --recursive => write=tree; same -r=-R=--recursive -f=--force
rmdir, unlink: write...
shred: write...; text -n -s --iterations --size
trash, trash-put, rimraf, srm: tree...
chmod: text write...; instead -r -w -x --reference; name --reference; -R --recursive => write=tree
chown, chgrp: text write...; instead --reference; name --reference; -R --recursive => write=tree
chattr, setfacl, xattr, chflags: existing...; text -m -x; -R -r --recursive => existing=tree
cp, gcp: read... target; into -t --target-directory; text -S --suffix; same -r=-R=--recursive;
    -l -s --link --symbolic-link => read=link; -r -R -a --recursive --archive => read=copy
mv, gmv: tree... target; into -t --target-directory; text -S --suffix
ln, link: link... target; into -t --target-directory; text -S --suffix
install: read... target; into -t --target-directory; text -m -o -g -S --mode --owner --group;
    -d --directory => read=write target=write
ditto: copy... target
rsync: read... target; remote; line -e --rsh; select --include; text -f --filter --chmod --chown;
    maybe --exclude-from --include-from --files-from --password-file; write --log-file;
    -r -a --recursive --archive => read=copy; --remove-source-files => read=tree copy=tree
scp: read... target; remote; text -P -o -c -l; host -J; maybe -i -F; line -S; -r => read=copy
dd: text...; read if=; write of=
fallocate: write...; text -l -o --length --offset
patch: existing maybe; maybe -i --input; write -o -r --output; text -p -F; folder -d --directory
ed, ex, vi, vim, nvim, nano, emacs, micro: write...; code -c --cmd --eval; maybe -u -S;
    -R => write=read
dos2unix, unix2dos, strip, optipng: write...
rename: existing...
sd: text text write...; text -f -n; -p --preview => write=read; filter
gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd, unzstd, compress, pigz, lz4: write...; text -S -T;
    any -o; -c -t -l --stdout --test --list => write=read; -r --recursive => write=tree; filter
tar, gtar, bsdtar: maybe...; bundled; read -f --file; folder -C --directory;
    select -T -X --files-from --exclude-from; text --transform --strip-components;
    line -I --use-compress-program --to-command; --remove-files => maybe=tree;
    -c -r -u -A --create --append --update --delete => read=write;
    -x --extract --get => maybe=write folder=write; -t --list => maybe=text
zip: write maybe...; skip -x* --exclude*; select -i* --include*; text -P; -m --move => maybe=tree
unzip: read any...; write -d; skip -x*; text -P; -l -t -Z => any=text
openssl: any...; single-dash; read -in; write -out -keyout; host -connect; text -subj
gpg, age: any...; write -o --output; text -r -u --recipient
ssh-keygen: any...; any -f; text -t -b -C -N -P
sqlite3: any code...; single-dash

# Formatters and compilers
black, isort, rustfmt, ruff format, cargo fmt, terraform fmt, tofu fmt, deno fmt: existing...;
    maybe --config; text -l --line-length; single-dash; --check -check --diff => existing=maybe
ruff: subcommand; maybe --config
ruff check: maybe...; text --select --ignore; write -o --output-file;
    --fix --fix-only --add-noqa => maybe=existing
prettier: maybe...; select --config --ignore-path; -w --write => maybe=existing
eslint, stylelint, markdownlint: maybe...; select -c --config --ignore-path; text --ext --rule;
    write -o --output-file; --fix => maybe=existing
gofmt, goimports, gofumpt, shfmt: maybe...; text -i; -w --write => maybe=existing
clang-format, autopep8, yapf, autoflake: maybe...; -i --in-place => maybe=existing
gcc, g++, cc, c++, clang, clang++, rustc: any...; single-dash; write -o
pandoc: maybe...; write -o --output; text -f -t; any --extract-media --log
java, javac, ffmpeg, ffprobe, convert, magick, xcodebuild: any...; single-dash

# The network
curl: host...; host -x --url --proxy; write -o --output -D --dump-header -c --cookie-jar --trace
    --trace-ascii --stderr --output-dir; read -T --upload-file -K --config;
    text -X -A -e -u -m -r -C --request --user-agent --referer --user --max-time --data-raw
    --connect-timeout --retry --retry-delay --max-redirs --resolve --form-string;
    data -d -H -w --data --data-binary --data-urlencode --json --header --write-out;
    maybe -F -b -E --form --cookie --cert --key --cacert --netrc-file --unix-socket;
    same -X=--request -k=--insecure -d=--data -F=--form -T=--upload-file
wget: host...; write -O -o -a -P --output-document --output-file --directory-prefix;
    read -i --input-file --post-file --body-file; text -t -T -U -e --header --post-data --tries
http, https, xh: host maybe...; write -o --output; text -a --auth; method
ping, ping6, traceroute, host, dig, nslookup, whois: host...; text -c -W -w -t -p
nc, ncat, netcat, telnet: host text...; text -p -w -s; line -e -c
ssh, sftp, mosh: host maybe...; ordered; host -J; maybe -i -F -o; write -E;
    text -p -P -l -L -R -D -W -b -c
psql, pg_dump, pg_restore: any...; host -h --host; text -U -p; code -c --command
mysql, mysqldump, redis-cli, mongosh: any...; host -h --host; text -u -P; code -e --execute --eval

# Interpreters
sh, bash, rbash, dash, ash, zsh, ksh, mksh, fish, csh, tcsh: read any...; ordered; text -o -O;
    instead -c -s
python, pypy: read any...; ordered; code -c; text -m -W -X; instead -c -m; last -c -m
node, tsx, ts-node: maybe any...; ordered; code -e -p --eval --print; instead -e -p --eval --print;
    maybe -r --require --import --loader --env-file
perl, ruby: read any...; ordered; code -e -E; text -i? -M? -m? -F? -I -r; instead -e -E;
    -i => any=write
php: read any...; ordered; code -r; text -d -S; instead -r
pytest, py.test: any...; text -k -m -n -p -W -o --tb --maxfail; skip --ignore --deselect;
    write --junitxml --junit-xml; maybe -c
jest, vitest, mocha: any...; text -t -g --testNamePattern; skip --testPathIgnorePatterns

# git
git: subcommand; ordered; text -C -c --namespace --super-prefix --config-env --attr-source;
    maybe --git-dir --work-tree --shallow-file
git add, git stage, git blame, git annotate, git cat-file, git hash-object: maybe...; text -L
git status, git ls-files, git ls-tree, git check-attr, git reset: name...; skip -x;
    read -X --exclude-from --pathspec-from-file; -p -v --patch --verbose => name=maybe
git check-ignore: word...
git diff, git log, git show, git shortlog, git rev-list, git reflog, git diff-tree,
    git diff-index, git diff-files, git whatchanged: maybe...; write --output;
    text -S -G -n --author --since --until --format? --pretty? --date?
git grep: word maybe...; word -e; read -f; instead -e -f; text -A -B -C -m;
    line -O? --open-files-in-pager?; -v -l -L -c -q => word=text
git commit: maybe...; text -m -C -c --author --date --fixup --squash --trailer -S? -u?;
    read -F -t --file --template; same -n=--no-verify -a=--all -m=--message
git tag, git notes: text...; text -m -u; read -F --file; same -d=--delete -f=--force
git merge, git revert, git cherry-pick: text...; text -m -s -X; read -F --file
git branch: text...; text -u; same -d=--delete -f=--force -m=--move -c=--copy;
    both -D=-d=-f -M=-m=-f -C=-c=-f
git switch: text...; text -c -C; same -f=--force
git rev-parse, git describe, git merge-base, git symbolic-ref, git for-each-ref: text...
git remote: maybe...
git push: maybe text...; text -o --push-option; maybe --repo; line --receive-pack --exec;
    same -f=--force -d=--delete -n=--dry-run -u=--set-upstream
git send-pack, git http-push: maybe text...; line --receive-pack --exec; as git push
git subtree: subcommand; maybe -P --prefix; text -m
git subtree push: maybe text...; as git push
git fetch, git pull, git ls-remote, git fetch-pack: maybe text...; text --depth -j -s -X;
    line --upload-pack --exec
git clone: maybe write; line -u --upload-pack; text -b -o -j -c --branch --depth --config --filter
git archive: maybe...; write -o --output; line --exec; maybe --remote; text --format --prefix
git checkout: existing...; text -b -B --orphan; same -f=--force
git restore: write...; text -s --source; maybe --pathspec-from-file; -S --staged => write=name;
    -W --worktree => name=write; same -S=--staged -W=--worktree
git rm: write...; -r => write=tree; --cached -n --dry-run => write=name tree=name; same -f=--force
git mv: tree... target
git clean: write...; skip -e; -n --dry-run => write=name; same -f=--force -n=--dry-run
git stash: any...; text -m
git config: any...; any -f --file
git rebase: text...; line -x --exec; text --onto -s -X
git difftool: any...; line -x --extcmd
git filter-branch: any...; line --tree-filter --index-filter --env-filter --msg-filter
    --commit-filter --parent-filter --tag-name-filter --setup
git send-email: any...; line --to-cmd --cc-cmd --sendmail-cmd --header-cmd

# Other programs with subcommands
gh, glab: subcommand; text -R --repo -t -b -q -l -L -S -H -B -X --jq --json --label --search
    --notes --method --header --template --head --base --limit; host --hostname
gh api: maybe; text -f --raw-field; data -F --field; read --input; same -X=--method
gh search: text...
docker, podman, nerdctl: subcommand; ordered; text -c -l --context --log-level; host -H --host;
    maybe --config
docker run, docker exec, docker create, podman run, podman exec: text any...; ordered; open;
    any -v --volume --mount; read --env-file; same -v=--volume; bare -i -t -d --rm --privileged;
    text -e -p -w -u -l -m --env --publish --workdir --user --name --network --entrypoint --platform
docker logs, docker start, docker stop, docker restart, docker inspect, docker pull: text...; open
docker build, podman build: maybe...; text -t --tag --target --build-arg --platform; read -f --file;
    any -o --output --iidfile --metadata-file
docker compose, docker-compose, podman compose: subcommand; maybe -f --file --env-file;
    text -p --project-name --profile; same -v=--volumes
kubectl, oc: subcommand; host --server; maybe -f --filename --kubeconfig; same -n=--namespace;
    text -n -l -o -c -v --namespace --context --cluster --user --as --selector --output
helm: subcommand; text -n --namespace --kube-context --set --set-string --version;
    maybe -f --values --kubeconfig
terraform, tofu, terragrunt, packer: subcommand; single-dash; text -var -target; maybe -var-file
aws: subcommand; text --profile --region --output --query; maybe --endpoint-url
gcloud, az: subcommand; text --project --account --zone --region --format --subscription --query
systemctl, apt, apt-get, dnf, brew: subcommand
make, gmake, just: any...; open; goals; folder -C --directory; maybe -f --file
npm, pnpm, yarn, bun: subcommand; folder -C --prefix --dir --cwd; maybe --registry;
    text --workspace -F --filter --loglevel; bare -s -g -D -r; same -g=--global
pip, pip3, uv pip: subcommand; maybe -r -c --requirement; maybe -i --index-url --proxy
uv, pipx, poetry, pdm, pipenv, hatch, rye, pixi, conda, mamba, micromamba, bundle, deno: subcommand
cargo: subcommand; text -p -Z -F --package --features --target --bin --color; maybe --manifest-path
cargo test, cargo bench: text...; open
go: subcommand; single-dash; folder -C; text -run -bench -tags -ldflags -count -timeout;
    write -o -coverprofile; line -exec -toolexec

# Running another command
builtin, nohup, gnohup, setsid, busybox, toybox, chronic, unbuffer, noglob, nocorrect, valgrind,
    torsocks, arch, eatmydata, nocache, catchsegv, ccache, sccache, rlwrap, ifne, tini, dumb-init,
    dbus-run-session, systemd-inhibit, xcrun, corepack, pipenv run, hatch run, rye run, bundle exec,
    pyenv exec, rbenv exec, asdf exec, volta run, op run, doppler run: run
sudo, doas, pkexec, run0: run; shell; settings; folder -D --chdir; idle -e -l --edit --list;
    text -u -g -h -p -C -R -r -t -T -U -a -c --user --group --host --prompt --close-from --chroot
    --role --type --command-timeout --other-user; -e --edit => run=write
sudoedit: write...
uvx, uv run, uv tool run, pipx run: run; folder --directory; maybe -p -w -i -f -P -C --python --with
    --with-editable --with-requirements --from --extra --group --no-group --only-group --no-extra
    --package --project --env-file --index --index-url --default-index --extra-index-url
    --find-links --config-file --cache-dir --color --spec
npx, pnpx, bunx, npm exec, npm x, bun x, pnpm exec, pnpm dlx, yarn exec, yarn dlx: run;
    maybe -p -w -F --package --workspace --filter --registry --cache; line -c --call;
    folder -C --prefix --dir --cwd
conda run, mamba run, micromamba run: run; maybe -n -p --name --prefix; folder --cwd
poetry run, pdm run: run; maybe -P -p; folder -C --directory
pixi run: run; maybe -e --environment --manifest-path
gatelist exec: text run; maybe -c --config; text --channel --via --conversation --back-end;
    folder --cwd
direnv exec: maybe run
aws-vault exec, rustup run, gosu, su-exec, setuidgid, faketime, runcon: text run
proxychains, proxychains4: run; read -f
at, batch: text...; shell; text -q -t; read -f; idle -l -r -f
command: run; idle -v -V; -v -V => run=text
exec: run; text -a
time, gtime: run; settings; text -f --format; write -o --output
env, genv: run; settings; text -u -P -a --unset --argv0; folder -C --chdir
cross-env: run; settings
timeout, gtimeout: text run; text -s -k --signal --kill-after
nice, gnice: run; text -n --adjustment
ionice: run; text -c -n --class --classdata; idle -p -P -u
chrt: text run; text -T -P -D; idle -p
taskset: text run; idle -p
numactl: run; text -i -m -N -C -p --interleave --membind --cpunodebind --physcpubind --preferred
cgexec: run; text -g
choom, uclampset: run; text -n -m -M; idle -p
chpst: run; text -u -U -b -e -n -l -L -m -d -o -p -f -c
stdbuf, gstdbuf: run; text -i -o -e --input --output --error
caffeinate: run; text -t -w
ssh-agent: run; text -a -E -P -t
setarch: text? run; shell
linux32, linux64, i386, x86_64, firejail: run; shell
prlimit: run; text -p -o --pid --output
setpriv: run; text --reuid --regid --groups --inh-caps --bounding-set
fakeroot: run; shell; maybe -l -i -b; write -s
chroot: maybe run; shell; text --userspec --groups
unshare: run; shell; text -R -S -G --setuid --setgid --propagation; folder -w --wd
nsenter: run; shell; text -t -S -G --target
systemd-run: run; text -u -p -E -M --unit --property --setenv --slice --description
strace: run; text -a -b -e -E -I -O -p -P -s -S -u -X --trace; write -o --output
ltrace: run; text -a -e -l -n -p -s -u -x; write -o --output
perf stat, perf record, perf trace: run; text -e -p -r -F -C; write -o --output
xvfb-run: run; text -n -p -s -w --server-args --server-num; any -e -f
screen: run; text -S -e -h -p -t -T; maybe -c; idle -r -x -X
sshpass: run; text -p -d -P; read -f
dotenv: run; maybe -e -f -v
entr: run; joins
watch: run; joins; text -n -q -d? --interval --equexit
watchexec: run; joins; text -e -w -f --exts --watch --filter; skip -i
flock: maybe run; text -w -E --wait --timeout --conflict-exit-code; line -c --command
script: write run; shell; text -E -m -o; write -I -O -B -T; line -c --command
sg: text run; shell; joins; line -c
nix-shell: maybe...; shell; line --run --command
hyperfine: line...; text -w -r -m -M -n -L*2 -P*3 --warmup --runs; line -p -s -c --prepare --setup
    --cleanup; write --export-json --export-csv --export-markdown
concurrently: line...; text -n -c -p -s --names --prefix-colors --success
nodemon: any...; line -x --exec
xargs, gxargs: run; read -a --arg-file; text -d -E -I -J -L -n -P -R -s -S -e? -i? -l? --delimiter
    --max-args --max-procs --max-chars --process-slot-var
"""
