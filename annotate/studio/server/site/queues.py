"""What waits for one person in one project, and which of it colleagues have open."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.utils.timezone import now
from projects.models import Project
from tasks.models import Task, TaskLock

from ..roster import Purpose
from .calls import Visitor, atomic, rosters

HOLD = timedelta(minutes=3)
"""How long a shared task stays with the person who opened it. Their screen renews this while they are at work."""

_FIRST_STEPS = ("practice", "test")


@dataclass
class Queue:
    visitor: Visitor
    project: Any

    @cached_property
    def purpose(self) -> Purpose | None:
        return Purpose.of(self.project.description)

    @property
    def step(self) -> str:
        """A project that was made by hand is for marking spans. Each study of ratings has its name after a colon."""
        return self.purpose.step.partition(":")[0] if self.purpose else "spans"

    @property
    def is_shared(self) -> bool:
        return not (self.purpose and self.purpose.owner)

    @cached_property
    def standing(self) -> str:
        """The visitor's, in this project's campaign."""
        return standings(self.visitor).get(self.purpose.campaign if self.purpose else "", "working")

    @property
    def is_stopped(self) -> bool:
        return self.standing in ("paused", "failed")

    def _waiting(self) -> Any:
        done = self.visitor.user.annotations.filter(project=self.project, task__isnull=False).values("task")
        return Task.objects.filter(project=self.project, is_labeled=False).exclude(pk__in=done)

    @cached_property
    def left(self) -> int:
        return 0 if self.is_stopped else self._waiting().count()

    @property
    def free(self) -> int:
        """Of those left, how many can be opened now."""
        return self.left - len(self._held_by_others()) if self.left and self.is_shared else self.left

    def _holds(self) -> Any:
        return TaskLock.objects.filter(task__project=self.project, expire_at__gt=now())

    def _held_by_others(self) -> list[int]:
        """The waiting tasks whose last slots colleagues have open."""
        holders = Counter(self._holds().exclude(user=self.visitor.user).values_list("task", flat=True))
        tasks = self._waiting().filter(pk__in=holders).values_list("id", "total_annotations", "overlap")
        return [task for task, done, slots in tasks if done + holders[task] >= slots]

    def next_task(self) -> Any:
        """The one that the visitor has open, or else the first that is free; None if there is none."""
        waiting = self._waiting().order_by("id")
        if not self.is_shared:
            return waiting.first()
        with atomic():
            Project.objects.select_for_update().filter(pk=self.project.pk).first()  # People choose one at a time.
            own = waiting.filter(pk__in=self._holds().filter(user=self.visitor.user).values("task")).first()
            if task := own or waiting.exclude(pk__in=self._held_by_others()).first():
                self.hold(task)
            return task

    def hold(self, task: Any) -> None:
        self.release(task)
        TaskLock.objects.bulk_create([TaskLock(task=task, user=self.visitor.user, expire_at=now() + HOLD)])

    def release(self, task: Any) -> None:
        TaskLock.objects.filter(task=task, user=self.visitor.user).delete()


def standings(visitor: Visitor) -> dict[str, str]:
    """Their standing in each campaign that they are in."""
    return {one.campaign: who.standing for one in rosters() for who in one.people if who.address == visitor.address}


def queues(visitor: Visitor) -> list[Queue]:
    """In the order in which to do them. Of the manager's, only those that the manager can be asked to do."""
    found = [Queue(visitor, project) for project in visitor.projects()]
    if visitor.is_manager:
        found = [queue for queue in found if queue.purpose and queue.is_shared and queue.step != "spans"]
    return sorted(found, key=lambda queue: (*_FIRST_STEPS, queue.step).index(queue.step))
