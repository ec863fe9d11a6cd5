# Source this in an activated venv that has the test, postgres and spark extras. It installs and
# starts what tests/engines needs, and sets the variables that make those tests run.

engines_as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
# PostgreSQL refuses to run as root.
engines_as_server() {
    if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

engines_packages=()
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || engines_packages+=(postgresql)
[ -x /usr/sbin/pgbouncer ] || engines_packages+=(pgbouncer)
command -v java >/dev/null || engines_packages+=(default-jre-headless)
if [ "${#engines_packages[@]}" -gt 0 ]; then
    engines_as_root apt-get update -qq
    engines_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${engines_packages[@]}"
fi
python -c 'import chdb' 2>/dev/null || python -m pip install -q 'chdb>=4.6.0'

engines_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
engines_dir=$(mktemp -d /tmp/sqlrules-engines.XXXXXX)
engines_stop() {
    [ ! -f "$engines_dir/pgbouncer.pid" ] || kill "$(cat "$engines_dir/pgbouncer.pid")" || true
    engines_as_server "$engines_bin/pg_ctl" -D "$engines_dir/data" -m immediate stop >/dev/null || true
    rm -rf "$engines_dir"
}
trap engines_stop EXIT

# dbt pins libraries that we use too. From 1.12, it downloads a parser from GitHub to install.
if [ -z "${SQLRULES_TEST_DBT:-}" ]; then
    python -m venv "$engines_dir/dbt"
    "$engines_dir/dbt/bin/pip" install -q 'dbt-core>=1.11.17,<1.12' 'dbt-postgres>=1.11.0'
    # The mashumaro that dbt 1.11 pins fails to import on Python 3.15.
    "$engines_dir/dbt/bin/pip" install -q --no-warn-conflicts 'mashumaro>=3.23'
    export SQLRULES_TEST_DBT=$engines_dir/dbt/bin/dbt
fi

engines_password=$(python -c 'import secrets; print(secrets.token_hex(12))')
engines_free_port() {
    python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}
engines_port=$(engines_free_port)
echo "$engines_password" >"$engines_dir/password"
[ "$(id -u)" != 0 ] || chown postgres "$engines_dir" "$engines_dir/password"
engines_as_server "$engines_bin/initdb" -D "$engines_dir/data" -U sqlrules -E UTF8 --locale=C.UTF-8 \
    -A scram-sha-256 --pwfile="$engines_dir/password" >/dev/null
engines_as_server "$engines_bin/pg_ctl" -D "$engines_dir/data" -l "$engines_dir/log" -w start \
    -o "-p $engines_port -c listen_addresses=127.0.0.1 -c unix_socket_directories=''" >/dev/null

# With one server connection a database, each client gets the session that the last one left.
engines_pool_port=$(engines_free_port)
echo "\"sqlrules\" \"$engines_password\"" >"$engines_dir/users"
cat >"$engines_dir/pgbouncer.ini" <<END
[databases]
* = host=127.0.0.1 port=$engines_port
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $engines_pool_port
unix_socket_dir =
auth_type = scram-sha-256
auth_file = $engines_dir/users
pool_mode = transaction
default_pool_size = 1
logfile = $engines_dir/pgbouncer.log
pidfile = $engines_dir/pgbouncer.pid
END
engines_as_server /usr/sbin/pgbouncer -d -q "$engines_dir/pgbouncer.ini"

export SQLRULES_TEST_PGBOUNCER=$engines_pool_port
export SQLRULES_TEST_POSTGRES=postgresql://sqlrules:$engines_password@127.0.0.1:$engines_port/postgres
export SQLRULES_TEST_SPARK=1
export SQLRULES_TEST_CLICKHOUSE=1
