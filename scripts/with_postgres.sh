#!/usr/bin/env bash
# Run a command with ABSTAIN_POSTGRES naming a throwaway server on loopback. Needs Debian's postgresql.
set -euo pipefail

bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
folder=$(mktemp -d /tmp/abstain-postgres.XXXXXX)
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
password=$(python3 -c 'import secrets; print(secrets.token_hex())')
echo "$password" >"$folder/password"

owner=()
if ((EUID == 0)); then # the server refuses to run as root
    chown -R postgres "$folder"
    owner=(runuser -u postgres --)
fi
server() { (cd "$folder" && "${owner[@]}" "$bin/$1" -D data "${@:2}" >/dev/null); }
trap 'server pg_ctl -m immediate stop || true; rm -rf "$folder"' EXIT

server initdb -U postgres -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync
server pg_ctl -l log -o "-h 127.0.0.1 -p $port -k $folder" -w start
ABSTAIN_POSTGRES="host=127.0.0.1 port=$port user=postgres password=$password" "$@"
