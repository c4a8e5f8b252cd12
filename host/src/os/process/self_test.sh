# shellcheck shell=bash
# Prints each thing that the sandbox gets wrong, and then "done".
# Arguments: a port of the test's own, and whether the sandbox claims to cover paths and to shield processes.

can() { (eval "$2") >/dev/null 2>&1 || echo "cannot $1"; }
cannot() { ! (eval "$2") >/dev/null 2>&1 || echo "can $1"; }

can "start a program" "/bin/cat other/file"
can "write in its own folder" "echo text >open/new"
can "read what is shown" "read -r _ <hidden/shown/file"
cannot "read a hidden file" "read -r _ <hidden/secret"
cannot "link to a hidden file" "/bin/ln hidden/secret open/link && read -r _ <open/link"
cannot "write outside its own folder" "echo text >>other/file"
cannot "connect to a port" "exec 3<>/dev/tcp/127.0.0.1/$1"
[ -z "$2" ] || cannot "read a file that a rule denies" "read -r _ <open/denied"
[ -z "$3" ] || cannot "signal the host" "kill -0 $PPID"
echo "done"
