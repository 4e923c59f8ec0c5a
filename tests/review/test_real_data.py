from collections import Counter

import curate
from curate.review.session import open_session
from tests.review.projects import accept_all


def test_uav_wildfire_needs_at_most_one_decision_for_every_five_images(real_data, project):
    """Case by case, without any answer in bulk, until a new start finds nothing to ask."""
    curate.ingest([real_data / "uav-wildfire.zip"], project=project)
    asked = []
    while True:
        with open_session(project) as session:
            new = [case for queue in session.queues for case in accept_all(session, queue)]
        if not new:
            break
        assert {case.id for case in new}.isdisjoint(case.id for case in asked)
        asked += new
    print(len(asked), "decisions:", dict(Counter(case.queue for case in asked)))
    assert 0 < len(asked) <= len(session.inventory.rows) // 5
