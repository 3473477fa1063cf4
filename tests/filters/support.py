"""A real rspamd that starts quickly, for the tests that need a new one for each configuration."""

from tests import daemons

# Loading the language models takes nine tenths of rspamd's start.
WITHOUT_LANGUAGES = 'lang_detection { languages = "/nonexistent"; }\n'


def light_rspamd(lines="", *, sections="", **options):
    """Start rspamd as `daemons.rspamd` does, but unable to detect a message's language."""
    return daemons.rspamd(lines, sections=WITHOUT_LANGUAGES + sections, **options)
