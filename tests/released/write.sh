#!/usr/bin/env bash
# write.sh TURNBOX
#
# Records a state folder as this turnbox writes it, in VERSION.tar.gz. State is kept by the real path
# of its workspace, so it is made, and later opened, in a fixed place.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
binary=$(realpath "$1")
version=$("$binary" --version | cut -d' ' -f2)
top=/tmp/turnbox-$version
mkdir "$top" "$top/home" "$top/ws" "$top/other"
trap 'rm -r "$top"' EXIT
cd "$top/ws"
export TURNBOX_HOME=$top/home
call() { "$binary" call "$@" --agent coder; }

cat >../home/config.yaml <<END
agents:
  coder: {workspace: ../ws, sandbox: native, done_when: {files: [a.txt]}}
  mover: {workspace: ../ws}
limits: {timeout: 20s}
END
echo first >a.txt
ln -s a.txt link
"$binary" run -e 'import { fs } from "@arg/sdk"; await fs.write("a.txt", "second"); await fs.move("link", "d/link")'
call write_file '{"path": "a.txt", "content": "third"}'
call shell_exec '{"command": "echo spooled"}' --access full
echo a | script -qec "'$binary' call shell_exec '{\"command\": \"echo approved\"}'" /dev/null

call save_notes '{"notes": "noted"}'
call remind '{"after": "365d", "note": "reminded"}'
call submit_plan --plan '{"summary": "s", "subtasks": [{"title": "t", "instruction": "planned", "target_files": [], "acceptance": "a"}]}'
call todo '{"items": [{"text": "listed"}]}'
call lock_files '{"paths": ["a.txt"]}'
"$binary" send coder sent --done-file d
"$binary" tasks add tasked
"$binary" agents set mover --access read-only --workspace ../other
"$binary" token new coder >/dev/null
"$binary" plugin add --yes "$here/../plugins/tour.wasm"

tar --create --gzip --owner=0 --group=0 --numeric-owner --exclude=home/run --file "$here/$version.tar.gz" -C "$top" .
