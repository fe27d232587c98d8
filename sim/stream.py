"""Posts on a Redis stream, for other programs to follow. The journal remains the record."""

import json
import re
import time
import warnings
from collections.abc import Iterable, Mapping

import redis

import jaxod

PAUSE = 30  # seconds between tries while the server is away

# Marking a post and publishing it are one step, so that no crash, ours or Redis's, parts them.
# Redis gives the ids: posts finish out of order, and a stream refuses an id below its newest.
_PUBLISH_ONCE = """
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 0 then
    redis.call('XADD', KEYS[1], '*', unpack(ARGV, 2))
    redis.call('SADD', KEYS[2], ARGV[1])
end
"""


class Stream:
    """The stream `key` at `url`, on which each post of the journal `source` appears once."""

    def __init__(self, url: str, key: str, source: str) -> None:
        self.address = re.sub(r"(?<=://).*@|\?.*", "", url)  # less any password
        self.keys = [key, f"{key}:published:{source}"]
        self.waiting: list[Mapping[str, object]] = []
        self._next_try = 0.0
        try:
            self.client = redis.Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5)
            self.client.xlen(key)
        except (redis.RedisError, ValueError) as error:
            raise jaxod.InputError(
                f"Cannot use the stream {key!r} of Redis at {self.address}: {error}"
            ) from None
        self._publish_once = self.client.register_script(_PUBLISH_ONCE)

    def publish(self, posts: Iterable[Mapping[str, object]]) -> None:
        """Publish lines of posts.jsonl. While Redis is away they wait, and generation goes on."""
        self.waiting.extend(post for post in posts if post["text"] is not None)
        if time.monotonic() >= self._next_try:
            self.flush()

    def flush(self) -> None:
        """Try now to publish all that waits."""
        try:
            with self.client.pipeline(transaction=False) as pipeline:
                for post in self.waiting:
                    fields = {**post, "feed": json.dumps(post["feed"])}
                    del fields["score"]
                    values = [str(part) for field in fields.items() for part in field]
                    name = f"{post['run']}:{post['post']}"
                    self._publish_once(self.keys, [name, *values], client=pipeline)
                pipeline.execute()
        except redis.RedisError as error:
            self._next_try = time.monotonic() + PAUSE
            warnings.warn(
                f"Cannot publish to Redis at {self.address}: {error} The posts are safe in the "
                "journal. They are published once it is back, or by the same command later.",
                jaxod.DataWarning,
                stacklevel=2,
            )
        else:
            self.waiting.clear()
