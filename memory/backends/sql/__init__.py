"""The records, written once in SQLAlchemy Core for SQLite and PostgreSQL."""
