"""Claims of remote tasks. tests/clients has whole workers."""

import grpc


def test_a_completion_that_names_another_worker_than_the_holder_is_refused(server, pb):
    server.cli("create", "job", "j")
    server.cli("claim", "j", "Square", "--worker", "one")
    commands = [
        {"instance_id": "j", "complete_task": {"task_id": 1, "worker": worker}}
        for worker in ["two", "one"]
    ]
    other, holder = server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands)).results
    assert other.code == grpc.StatusCode.ALREADY_EXISTS.value[0]
    assert 'is claimed by "one"' in other.message
    assert holder.outcome == pb.OUTCOME_APPLIED


def test_the_command_line_names_the_worker_of_a_completion(server):
    server.cli("create", "job", "j")
    server.cli("claim", "j", "Square", "--worker", "one")
    assert "claimed by" in server.cli("complete", "j", "Square", "--worker", "two", code=1).stderr
    server.cli("complete", "j", "Square", "--worker", "one")
