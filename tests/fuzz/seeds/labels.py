"""Label files, as editors and spreadsheets save them."""

WORDS = ["\r\n", "\ufeff", '""', ".0", "\u00e9", "\U0001f436"]
MAX_BYTES = 256


def seeds():
    for text in [
        'tench, Tinca tinca\n\ncaf\u00e9 "noir"\n\U0001f436\n',
        '2,c\n0,a\n,,\n1," b ""x"""\n5,\n',
        '"0";"a";;\r\n1.0\tb\r\n',
    ]:
        yield text
        yield text.encode("utf-8-sig")
        yield ("\ufeff" + text).encode("utf-16-le")
        yield ("\ufeff" + text).encode("utf-16-be")
