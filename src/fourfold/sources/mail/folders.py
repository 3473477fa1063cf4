"""Classifying folder names and Gmail labels as junk, sent, drafts, trash or training."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

JUNK, SENT, DRAFTS, TRASH = "spam", "sent", "drafts", "trash"
_NAMES = {
    JUNK: "Junk, Spam, Junk Email, Junk Mail, Bulk Mail, Spamverdacht, Unerwünscht, "
    "Courrier indésirable, Indésirables, Éléments indésirables, Pourriel, Pourriels, "
    "Correo no deseado, No deseado, Posta indesiderata, Indesiderata, Lixo Eletrônico, "
    "Lixo Eletrónico, E-mail de Lixo, Ongewenste e-mail, Ongewenst, Skräppost, Søppelpost, "
    "Uønsket post, Uønsket mail, Uønsket e-post, Roskaposti, Wiadomości-śmieci, Niechciane, "
    "Nevyžádaná pošta, Nevyžiadaná pošta, Infikované položky, Levélszemét, E-mail nedorit, "
    "Gereksiz, Önemsiz E-posta, Ανεπιθύμητα, Ανεπιθύμητη αλληλογραφία, Спам, "
    "Нежелательная почта, Небажана пошта, 垃圾, 垃圾箱, 垃圾邮件, 垃圾郵件, 迷惑メール, 스팸함, "
    "정크 메일, דואר זבל",
    SENT: "Sent, Sent Messages, Sent Items, Sent Mail, Outbox, Unsent Messages, Chat, Chats, "
    "Gesendet, Gesendete Objekte, Gesendete Elemente, Postausgang, Envoyés, Éléments envoyés, "
    "Messages envoyés, Enviados, Elementos enviados, Itens Enviados, Posta inviata, Inviati, "
    "Inviata, Verzonden, Verzonden items, Skickat, Skickade meddelanden, Sendt, Sendte mails, "
    "Sendte elementer, Lähetetyt, Wysłane, Elementy wysłane, Odeslaná pošta, Odoslaná pošta, "
    "Odoslané, Elküldött elemek, Gönderilmiş Öğeler, Απεσταλμένα, Отправленные, "
    "Отправленные элементы, Надіслані, Надіслані елементи, 已发送, 已发送消息, 已发送邮件, "
    "寄件備份, 送信済み, 送信済みアイテム, 보낸편지함",
    DRAFTS: "Drafts, Draft, Templates, Entwürfe, Entwurf, Brouillons, Brouillon, Borradores, "
    "Rascunhos, Bozze, Concepten, Utkast, Udkast, Kladde, Kladder, Luonnokset, Kopie robocze, "
    "Wersje robocze, Koncepty, Piszkozatok, Taslaklar, Πρόχειρα, Черновики, Чернетки, 草稿, "
    "草稿箱, 下書き, 임시보관함",
    TRASH: "Trash, Bin, Rubbish, Deleted, Deleted Messages, Deleted Items, Expunged, Papierkorb, "
    "Gelöscht, Gelöschte Objekte, Gelöschte Elemente, Corbeille, Éléments supprimés, Papelera, "
    "Elementos eliminados, Lixeira, Itens Excluídos, Cestino, Posta eliminata, Prullenbak, "
    "Verwijderde items, Papperskorg, Skräp, Borttaget, Borttagna meddelanden, Papirkurv, "
    "Skraldespand, Slettet mails, Slettet post, Roskakori, Kosz, Elementy usunięte, Koš, "
    "Odstraněná pošta, Odstránené položky, Törölt elemek, Çöp Kutusu, Κάδος απορριμάτων, "
    "Корзина, Удаленные, Удаленные элементы, Видалені, Видалені елементи, Кошик, 废件箱, 已删除, "
    "已删除消息, 已删除邮件, ゴミ箱, 削除済みアイテム, 휴지통",
}
# These parents are ignored: some servers nest all under INBOX, and users archive under the rest.
_ROOTS = re.compile(r"inbox|gmail|googlemail|archiv\w*|archief|arquivos?|arkiv|old|\d+")
_TEACH = r"(?:sa|rspamd)?(?:teach|train|learn|report|mark|confirm|miss)(?:ed|ing)?(?:as|is)?"
_AFTERWARDS = r"(?:teach|train|learn)(?:ing)?"
_SPAM, _HAM = r"(?:spam|junk)", r"(?:ham|(?:not|non|no)(?:spam|junk))"
_TRAINING = {
    "junk": re.compile(rf"(?:{_TEACH}|is){_SPAM}|{_SPAM}{_AFTERWARDS}"),
    "inbox": re.compile(rf"(?:{_TEACH}|is){_HAM}|{_HAM}{_AFTERWARDS}|falsepositives?"),
}
_NOT_SPAM_NAMES = ("ham", "notspam", "nonspam", "notjunk")


def _normalize(name: str) -> str:
    """Return the name in lower case, without accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold()))


_KINDS = {_normalize(name): kind for kind, names in _NAMES.items() for name in names.split(", ")}


def classify_folder(levels: Sequence[str]) -> str | None:
    """Return JUNK, SENT, DRAFTS or TRASH for a folder path, or None for ordinary mail.

    A subfolder inherits its parent's kind, unless it has a name such as "Not spam".
    """
    names = [name for name in map(_normalize, levels) if not _ROOTS.fullmatch(name)]
    if names and names[-1] not in _NOT_SPAM_NAMES:
        return _KINDS.get(names[0])
    return None


def classify_training_folder(levels: Sequence[str]) -> str | None:
    """Return "junk" or "inbox" if users put mail there for the filter to learn as spam or ham."""
    names = list(map(_normalize, levels))
    for ending in (names[-1], "".join(names[-2:])):  # as in teach-isspam, and in Learn/Spam
        for filed, pattern in _TRAINING.items():
            if pattern.fullmatch(ending):
                return filed
    return None


class Filed(NamedTuple):
    """The folder of a server in which a message lies."""

    account: str
    folder: str
    filed: str  # "inbox" for any folder of kept mail, "junk" or "trash"
    training: str | None = None  # "yes" in a folder that the filter learns from

    @classmethod
    def from_levels(cls, account: str, levels: Sequence[str], kind: str | None) -> "Filed | None":
        """Classify a folder, given any `kind` that the server states. Own mail gives None."""
        if taught := classify_training_folder(levels):
            return cls(account, "/".join(levels), taught, "yes")
        filed = {None: "inbox", JUNK: "junk", TRASH: "trash"}.get(kind or classify_folder(levels))
        return cls(account, "/".join(levels), filed) if filed else None

    @property
    def side(self) -> str:
        """The class that the folder suggests, which helps to detect the site's filter."""
        return "spam" if self.filed == "junk" else "ham"
