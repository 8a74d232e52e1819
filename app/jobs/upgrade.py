"""Taking over the jobs that the first release kept as DBOS workflows, in the same database."""

import json

import sqlalchemy as sql

from app.jobs.job import Job
from app.jobs.queue import Entry, Queue

_OURS = "application_version = 'jobs-v1' AND name IN ('admit', 'answer')"
# A job was two workflows. Where both are pending, the later one comes first and counts.
_PENDING = f"""
SELECT given.inputs, (
    SELECT output FROM {{0}}operation_outputs AS step
    WHERE step.workflow_uuid = flow.workflow_uuid AND name = 'answer' AND function_name = 'answer'
) FROM {{0}}workflow_status AS flow
JOIN {{0}}workflow_input AS given ON given.workflow_uuid = flow.workflow_uuid
WHERE {_OURS} AND status IN ('PENDING', 'ENQUEUED') ORDER BY name DESC, created_at
"""
_TABLES = ("operation_outputs", "workflow_input", "workflow_output", "workflow_status")


def adopt_first_release(queue: Queue) -> None:
    """Each goes on from the step that it had reached. The old records are deleted."""
    with queue.alone() as connection:
        schema = None if connection.dialect.name == "sqlite" else "dbos"
        if not sql.inspect(connection).has_table("workflow_status", schema):
            return
        prefix = f"{schema}." if schema else ""
        pending = connection.exec_driver_sql(_PENDING.format(prefix)).all()
        queue.add(connection, (_entry(*row) for row in pending))
        ours = f"SELECT workflow_uuid FROM {prefix}workflow_status WHERE {_OURS}"
        for table in _TABLES:
            connection.exec_driver_sql(
                f"DELETE FROM {prefix}{table} WHERE workflow_uuid IN ({ours})"
            )


def _entry(inputs: str, answer: str | None) -> Entry:
    stored, *task = json.loads(inputs)["positionalArgs"]
    job = Job.model_validate(stored)
    if answer and json.loads(answer):
        return Entry.of(job, "post", answer)
    return Entry.of(job, "answer", json.dumps(task[0])) if task else Entry.of(job)
