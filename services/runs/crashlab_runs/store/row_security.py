"""PostgreSQL's own guard between accounts, which holds even when a query forgets its WHERE.

Whoever logs in, a transaction takes on a role that owns nothing and bypasses nothing. Roles belong
to the whole server, so ours are named after the database: two ledgers on one server share none.
"""

from enum import StrEnum

from psycopg.errors import InsufficientPrivilege
from sqlalchemy import Connection, Table, text
from sqlalchemy.exc import ProgrammingError

from crashlab_kit.errors import StartupError
from crashlab_runs.store.backend import LOOKUP, Scope
from crashlab_runs.store.tables import metadata


class Role(StrEnum):
    ACCOUNT = "account"
    """Reads and writes the rows of the one account that the transaction names."""
    LOOKUP = "lookup"
    """Reads a few columns of every row."""
    BACKUP = "backup"
    """Reads everything, for pg_dump. No service takes it on."""


LOOKUP_COLUMNS = {
    "accounts": "id, email, created_at_ms, suspended_at_ms",
    "api_keys": "id, account_id, key_hash, last_used_at_ms, revoked_at_ms",
    "logins": "account_id, token_hash, expires_at_ms",
    "runs": "id, account_id, token_hash, deadline_ms, finished_at_ms",
    "shares": "run_id, account_id, token_hash, revoked_at_ms",
    "sign_in_links": "account_id, email, token_hash, expires_at_ms",
}
_NEVER_UPDATED = {"events"}
_MAX_NAME_BYTES = 63

_ENTER = text("""
    SELECT set_config('role', current_database() || '_' || :role, true),
           set_config('crashlab.account_id', :account_id, true)
""")
_IS_GUARDED = text("""
    SELECT relrowsecurity AND relforcerowsecurity
           AND (SELECT count(*) FROM pg_policy
                WHERE polrelid = pg_class.oid AND polname IN ('own_rows', 'every_row')) = 2
    FROM pg_class WHERE oid = to_regclass(:table)
""")
_IS_USABLE = text("SELECT row_security_active(:table) AND has_table_privilege(:table, 'INSERT')")


def enter(connection: Connection, scope: Scope) -> None:
    """Confine the rest of the transaction to a scope."""
    role, account_id = (Role.LOOKUP, "") if scope is LOOKUP else (Role.ACCOUNT, scope)
    connection.execute(_ENTER, {"role": role.value, "account_id": account_id})


def enforce(connection: Connection) -> None:
    """Add whatever is missing, to every table: one that is new cannot be forgotten."""
    account, lookup, backup = _provide_roles(connection)
    schema = connection.scalar(text("SELECT quote_ident(current_schema())"))
    statements = [
        f"GRANT USAGE ON SCHEMA {schema} TO {account}, {lookup}, {backup}",
        "GRANT SELECT ON alembic_version TO PUBLIC",
    ]
    for name, table in metadata.tables.items():
        # Altering a table locks it, which a migration with nothing to do must not.
        if not connection.scalar(_IS_GUARDED, {"table": name}):
            statements += _guard(table)
        update = "" if name in _NEVER_UPDATED else ", UPDATE"
        statements.append(f"GRANT SELECT, INSERT, DELETE{update} ON {name} TO {account}")
        statements.append(f"GRANT SELECT ON {name} TO {backup}")
        if columns := LOOKUP_COLUMNS.get(name):
            statements.append(f"GRANT SELECT ({columns}) ON {name} TO {lookup}")
    _run(connection, ";".join(statements))


def verify(connection: Connection) -> None:
    """Refuse to serve unless the roles can be taken on, and security applies to them."""
    account, lookup = _name(connection, Role.ACCOUNT), _name(connection, Role.LOOKUP)
    if not (_may_take_on(connection, account) and _may_take_on(connection, lookup)):
        raise StartupError(
            f"This login cannot take on the roles {account} and {lookup}. Run `crashlab migrate` "
            "as the database's owner, and grant both roles to any other login that serves."
        )
    enter(connection, "nobody")
    for name in metadata.tables:
        if not connection.scalar(_IS_USABLE, {"table": name}):
            raise StartupError(
                f"The table {name} lacks row-level security or its grants for the role {account}. "
                "Run `crashlab migrate`, and see that the role has neither SUPERUSER nor BYPASSRLS."
            )


def _guard(table: Table) -> list[str]:
    owner = "id" if table.name == "accounts" else table.c.account_id.name
    # No policy names a role, so a dump can be restored under any name, on any server. And unlike
    # `TO role`, a test of current_user is not passed by a login that only inherits from the role.
    readers = ", ".join(f"current_database() || '_{role}'" for role in (Role.LOOKUP, Role.BACKUP))
    return [
        f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        f"DROP POLICY IF EXISTS own_rows ON {table}",
        f"DROP POLICY IF EXISTS every_row ON {table}",
        f"CREATE POLICY own_rows ON {table}"
        f" USING ({owner} = nullif(current_setting('crashlab.account_id', true), ''))",
        f"CREATE POLICY every_row ON {table} FOR SELECT"
        f" USING ((SELECT current_user::text IN ({readers})))",
    ]


def _name(connection: Connection, role: Role) -> str:
    name = f"{connection.scalar(text('SELECT current_database()'))}_{role}"
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise StartupError(f"The database's name is too long for its role {name}. Rename it.")
    return name


def _may_take_on(connection: Connection, name: str) -> bool | None:
    """None if there is no such role."""
    # From version 16 on, a member of a role is not always allowed to become it.
    right = "SET" if (connection.dialect.server_version_info or ()) >= (16,) else "MEMBER"
    query = text("SELECT pg_has_role(oid, :right) FROM pg_roles WHERE rolname = :name")
    may: bool | None = connection.scalar(query, {"name": name, "right": right})
    return may


def _provide_roles(connection: Connection) -> list[str]:
    """Create the roles and join them, unless an administrator has. Gives their names as SQL."""
    login = connection.scalar(text("SELECT quote_ident(current_user)"))
    roles, missing = [], ""
    for name in [_name(connection, role) for role in Role]:
        roles.append(quoted := connection.scalar(text("SELECT quote_ident(:name)"), {"name": name}))
        may = _may_take_on(connection, name)
        if may is None:
            missing += f" CREATE ROLE {quoted} NOLOGIN;"
        if not may:
            missing += f" GRANT {quoted} TO {login};"
    try:
        _run(connection, missing)
    except ProgrammingError as error:
        if not isinstance(error.orig, InsufficientPrivilege):
            raise
        raise StartupError(
            f"The login {login} may not set up the ledger's roles. "
            f"Give it CREATEROLE, or have an administrator run this:{missing}"
        ) from error
    return roles


def _run(connection: Connection, statements: str) -> None:
    connection.exec_driver_sql(statements, execution_options={"no_parameters": True})
