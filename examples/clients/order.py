"""Places an order, prints its label, and follows it to its end. See docs/packages.md."""

import sys
import threading

import statehive

hive = statehive.Client()
order = sys.argv[1]


@hive.task("PrintLabel")
def print_label(job: statehive.Job) -> dict[str, str]:
    return {"text": f"To: {job.input['address']}"}


threading.Thread(target=hive.work).start()

with hive:
    hive.create("order", order, {"address": "12 Bee Lane"})
    changes = hive.watch({"ids": [order]})
    hive.send(order, "pay")
    for change in changes:
        if change["entered"]:
            print(order, "is", *change["states"], flush=True)
        if change["status"] == "succeeded":
            break
