"""What a folder's name, or a Gmail label, says of the mail in it."""

import re
import unicodedata
from collections.abc import Sequence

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
# Under the first, some servers keep every folder; under the rest, users keep old ones.
_ROOTS = re.compile(r"inbox|gmail|googlemail|archiv\w*|archief|arquivos?|arkiv|old|\d+")
_RESCUED = ("ham", "notspam", "nonspam", "notjunk")


def _bare(name: str) -> str:
    """Without case, accents, spaces and dashes."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold()))


_KINDS = {_bare(name): kind for kind, names in _NAMES.items() for name in names.split(", ")}


def classify_folder(levels: Sequence[str]) -> str | None:
    """None for a folder of mail that was received and kept. A subfolder is what its parent is."""
    names = [name for name in map(_bare, levels) if not _ROOTS.fullmatch(name)]
    if names and names[-1] not in _RESCUED:
        return _KINDS.get(names[0])
    return None
