#!/usr/bin/env bash
# Run a command with ABSTAIN_MYSQL naming a throwaway server on loopback. Needs Debian's mariadb-server.
set -euo pipefail

folder=$(mktemp -d /tmp/abstain-mariadb.XXXXXX)
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
password=$(python3 -c 'import secrets; print(secrets.token_hex())')
echo "CREATE USER tests@'127.0.0.1' IDENTIFIED BY '$password';
CREATE DATABASE tests CHARACTER SET utf8mb4;
GRANT ALL ON tests.* TO tests@'127.0.0.1';" >"$folder/start.sql"

options=(--no-defaults --datadir="$folder/data" --skip-name-resolve --innodb-log-file-size=4M)
if ((EUID == 0)); then # the server refuses to run as root
    chown -R mysql "$folder"
    options+=(--user=mysql)
fi
server=
trap '[[ -z $server ]] || { kill "$server"; wait "$server"; } || true; rm -rf "$folder"' EXIT

mariadb-install-db "${options[@]}" --skip-test-db >/dev/null
/usr/sbin/mariadbd "${options[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$folder/socket" \
    --init-file="$folder/start.sql" 2>"$folder/log" &
server=$!
until grep -q 'ready for connections' "$folder/log"; do
    kill -0 "$server" || { cat "$folder/log" >&2 && exit 1; }
    sleep 0.2
done
ABSTAIN_MYSQL="host=127.0.0.1 port=$port user=tests password=$password database=tests" "$@"
