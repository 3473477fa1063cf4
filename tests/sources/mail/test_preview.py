from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourfold.products.cleaning import strip_subject_tags
from fourfold.sources.mail.preview import make_preview
from tests.support import mail


def test_html_is_shown_as_text_and_an_attachment_by_its_name():
    message = EmailMessage()
    message["Subject"], message["From"] = "[SPAM] Grüße", "Jörg <j@example.org>"
    message.set_content(" ")
    page = '<style>p {}</style><p>Süß &amp; <a href="http://a.example">pay</a></p><script>x</script><img src="t">'
    message.add_alternative(page, subtype="html", charset="latin-1", cte="base64")
    message.add_attachment("secret", filename="bill.txt")
    preview = make_preview(bytes(message))
    assert preview.fields["Subject"] == "Grüße"
    assert preview.fields["From"] == "Jörg <j@example.org>"
    assert preview.text == "Süß & pay <http://a.example>\n[image]"
    assert preview.attachments == ("bill.txt",)


def test_a_message_that_spamassassin_attached_as_text_is_unwrapped():
    parts = f"--b\n\nSpam detection software\n--b\nContent-Type: text/plain; x-spam-type=original\n\n{mail()}\n--b--\n"
    wrapper = mail('Content-Type: multipart/mixed; boundary="b"', body=parts)
    assert make_preview(wrapper.encode()).text == "Hello."


@given(
    st.sampled_from(["text/html", "text/plain", "multipart/mixed", "message/rfc822", "x"]),
    st.sampled_from(
        ["", "; charset=hex", "; charset=\0", "; name*=x''%ff", "; boundary=b", "; charset=idna"]
    ),
    st.sampled_from(["base64", "quoted-printable", "x-uuencode", "8bit"]),
    st.binary() | st.sampled_from([b"<![x[", b"--b\n\n\xff", b"<a href>&#x110000;"]),
)
def test_any_bytes_can_be_shown(kind, more, coding, body):
    head = mail(f"Content-Type: {kind}{more}", f"Content-Transfer-Encoding: {coding}", body="")
    assert make_preview(head.encode() + body).fields["Subject"] == "message 1"


@pytest.mark.parametrize(
    "tag",
    [
        "[SPAM]",
        "*****SPAM*****",
        "*** SPAM (7.3) ***",
        "{Spam?}",
        "SPAM:",
        "[Possible Spam 9.1]",
        "[SUSPECTED SPAM]",
        "**JUNK**",
        "(spam)",
        "[Bulk]",
        "+++SPAM+++",
    ],
)
def test_a_filters_subject_tag_is_stripped(tag):
    assert strip_subject_tags(f"{tag} Hello") == "Hello"
    assert strip_subject_tags(f"Re: {tag} Hello") == "Re: Hello"


@pytest.mark.parametrize(
    "subject", ["[SpamAssassin-talk] rules", "Too much spam", "*Buy* now", "Bulk order #5"]
)
def test_ordinary_subject_words_are_kept(subject):
    assert strip_subject_tags(subject) == subject
