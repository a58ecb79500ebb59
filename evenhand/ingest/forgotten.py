"""The users who must stay out of a home. It holds salted hashes, and none of their ids."""

from collections.abc import Iterable
from secrets import token_hex

from pydantic import Field

from evenhand.config.log import Log
from evenhand.spark_jobs.reading.forgetting import UserFilter, hashed
from evenhand.spark_jobs.settings import column_key
from evenhand.storage.layout import Home
from evenhand.storage.manifests import Manifest


class ForgottenUsers(Manifest):
    salt: str = Field(default_factory=token_hex)
    hashes: list[str] = []
    is_erased: bool = True  # false from when users are added until nothing stored holds them

    @classmethod
    def of(cls, home: Home) -> "ForgottenUsers":
        return cls.read(home.forgotten) or cls()

    def with_users(self, users: Iterable[str]) -> "ForgottenUsers":
        hashes = sorted({*self.hashes, *(hashed(self.salt, user) for user in users)})
        return ForgottenUsers(salt=self.salt, hashes=hashes, is_erased=False)

    def filter(self, log: Log) -> UserFilter | None:
        columns = [column for section in log.tables for column in log.layout(section).user_columns()]
        cells = tuple(dict.fromkeys((column_key(name), prefix) for name, prefix in columns))
        return UserFilter(self.salt, frozenset(self.hashes), cells) if self.hashes else None
