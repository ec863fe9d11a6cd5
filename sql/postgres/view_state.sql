-- A view's owner, whether that is us, and a digest of its parsed definition. A rename leaves the
-- digest as it is, but a restore or an upgrade does not, so it comes with what it is valid for.
SELECT
    relowner::regrole::text,
    pg_get_userbyid(relowner) = current_user,
    concat_ws(
        '/',
        current_setting('server_version_num')::integer / 10000,
        (SELECT oid FROM pg_database WHERE datname = current_database()),
        c.oid
    ),
    md5(ev_action::text)
FROM pg_class AS c JOIN pg_rewrite ON ev_class = c.oid AND ev_type = '1'
WHERE c.oid = ?::regclass
