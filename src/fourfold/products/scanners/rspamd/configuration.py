"""Configuration lines that change rspamd's thresholds and add points to its symbols."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial

from fourfold.products.product import (
    AddedRule,
    AllowedSender,
    Configuration,
    Levels,
    Remedies,
    Rules,
)

STOCK_GREYLIST, MAILCOWS_GREYLIST, _STOCK_REJECT = 4, 7, Decimal(15)


def _format_greylist(levels: Levels, usual: int) -> Iterator[str]:
    """Yield a line that keeps greylisting below the junk threshold, if one is needed.

    rspamd takes the action of the highest threshold reached, however mild that action is.
    """
    junk, seen = levels.junk, levels.lowest_greylisted
    if seen is not None and seen < junk:
        return
    if junk <= usual or (seen is not None and seen >= MAILCOWS_GREYLIST):
        yield f"greylist = null;  # unless yours is below {junk:f}"
    elif junk <= MAILCOWS_GREYLIST:
        yield f"greylist = {STOCK_GREYLIST};  # the stock level; only if yours is {junk:f} or more"


def _format_marking(levels: Levels, level: Decimal | None) -> Iterator[str]:
    """Yield the lines for whichever of add_header and rewrite_subject first marks spam here."""
    value, rewritten = "null" if level is None else f"{level:f}", levels.lowest_rewritten
    if rewritten is None or (levels.adds_header and rewritten > levels.junk):
        yield f"add_header = {value};"
        return
    if levels.adds_header:
        yield "add_header = null;"
    yield f"rewrite_subject = {value};"


def _format_levels(levels: Levels, folder: str, greylist: int) -> Iterator[str]:
    junk, raised = levels.junk, levels.raised_reject(_STOCK_REJECT)
    is_guess = levels.reject is None and levels.todays_reject is None
    reject = raised if levels.reject is None else levels.reject
    # If a key occurs twice in a file, rspamd keeps the first value.
    yield f"# rspamd: {folder}/actions.conf, in place of any lines that set these"
    yield from _format_greylist(levels, greylist)
    yield from _format_marking(levels, None if junk == reject and not is_guess else junk)
    if reject is not None and not is_guess:
        yield f"reject = {reject:f};"
    elif reject == junk:
        yield f"reject = null;  # unless yours is above {junk:f}"
    elif reject is not None:
        yield f"reject = {reject:f};  # yours (stock: {_STOCK_REJECT}) plus {levels.rise:f}, if any"
    yield "# Levels in override.d, the web interface or a user's settings win over these."


def _format_added_rules(additions: Sequence[AddedRule], folder: str) -> Iterator[str]:
    """Yield a Lua postfilter that adds points whenever a symbol is present.

    A weight in groups.conf would not do: it is a factor, and many symbols vary what it multiplies.
    A composite would also fire on a symbol that another composite removes. A postfilter sees the
    symbols as they are logged, and at this priority it still runs before force_actions.
    """
    # A new rspamd.local.lua would hide lua/rspamd.local.lua, where mailcow has its own rules.
    yield f"-- rspamd: add to {folder}/rspamd.lua"
    yield "for _, each in ipairs({"
    yield from (f"  {{'{name}', '{rule}', {points:g}}}," for name, rule, points in additions)
    yield "}) do"
    yield "  rspamd_config:register_symbol({"
    yield "    name = each[1], score = each[3], type = 'postfilter', priority = 8,"
    yield "    flags = 'fine',  -- or it is skipped once the score would reject"
    yield "    callback = function(task) return task:has_symbol(each[2]) end,"
    yield "  })"
    yield "end"


_ALLOW = """\
rspamd_config:register_symbol({
  name = 'FOURFOLD_ALLOWED', score = -1, type = 'postfilter', priority = 8, flags = 'fine',
  callback = function(task)
    local from, envelope = task:get_from('mime') or {}, task:get_from('smtp') or {}
    local entry = #from == 1 and allowed[from[1].addr:lower()]
    if not entry then return false end
    local function is_own(host)
      host = host:lower()
      return host == entry[1] or host:sub(-#entry[1] - 1) == '.' .. entry[1]
    end
    local is_genuine = task:has_symbol('DMARC_POLICY_ALLOW')
      or (task:has_symbol('R_SPF_ALLOW') and envelope[1] and is_own(envelope[1].domain))
    for _, signer in ipairs(((task:get_symbol('R_DKIM_ALLOW') or {})[1] or {}).options or {}) do
      is_genuine = is_genuine or is_own(signer:match('^[^:]*'))
    end
    if is_genuine then return true, entry[2] end
    return false
  end,
})"""


def _format_allowed(senders: Sequence[AllowedSender], folder: str) -> Iterator[str]:
    """Yield a Lua postfilter that takes points off an address's authenticated mail.

    The whitelist module knows only whole domains, and would let in all of a free mail service.
    """
    yield f"-- rspamd: add to {folder}/rspamd.lua, or add the senders to the list that is there"
    yield "local allowed = {  -- the address, the domain that must vouch for it, and the points off"
    yield from (
        f"  ['{address}'] = {{'{domain}', {points}}}," for address, domain, points in senders
    )
    yield "}"
    yield from _ALLOW.split("\n")


def make_configuration(folder: str, greylist: int) -> Configuration:
    """Return the configuration of an rspamd with this local.d and default greylist threshold."""
    rules = Rules(
        partial(_format_added_rules, folder=folder),
        policy=r"(WHITE|BLACK|ALLOW|BLOCK)LIST|^MAILCOW_|^(LOCAL|GLOBAL)_.*[WB]L|GTUBE|_BLOCKED$"
        r"|^(GREYLIST|REPLY|SOGO_CONTACT|(SIEVE|RSPAMD|WL_FWD)_HOST)$|^FORCE_ACTION_",
        learning="^(BAYES|NEURAL|LOCAL_FUZZY)_",
        subtracting="^(BAYES|NEURAL)_HAM",
        unsteady="_REPUTATION|^IP_SCORE$",
        authenticated="^DMARC_POLICY_ALLOW",
        signed="^R_DKIM_ALLOW$",
        spf_pass="^R_SPF_ALLOW$",
        forged="^(R_SPF_(SOFT)?FAIL|DMARC_POLICY_(REJECT|QUARANTINE|SOFTFAIL))$",
    )
    lines = partial(_format_levels, folder=folder, greylist=greylist)
    return Configuration(
        lines,
        decimals=2,
        rules=rules,
        remedies=Remedies(
            "rspamc learn_ham", "rspamc learn_spam", partial(_format_allowed, folder=folder)
        ),
        stock_reject=_STOCK_REJECT,
        tried="in rspamd 3.4",
    )
