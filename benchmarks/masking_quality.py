"""Masking's misses and false hits, on material that its patterns were not written on.

Faker makes the details and their look-alikes, and each is put between two words of a real text. The real texts are
also masked as they are, and every hit in them is printed, to be read.
"""

import argparse
import random
import re
from collections.abc import Callable
from pathlib import Path

from faker import Faker

from spanmill.core.files import InputFile
from spanmill.core.privacy import masked_ranges

LOCALES = ("en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "it_IT", "pt_BR", "ru_RU", "ja_JP", "ko_KR", "en_IN", "zh_TW")
Maker = Callable[[], str]


def makers() -> tuple[dict[str, Maker], dict[str, Maker]]:
    """Of details, and of what only looks like one."""
    chinese, world, fake = Faker("zh_CN"), Faker(LOCALES), Faker()
    details = {
        "Chinese mobile": chinese.phone_number,
        "Chinese ID number": chinese.ssn,
        "telephone, 12 countries": lambda: re.split("x", world.phone_number())[0],
        "the same after 'Tel:'": lambda: "Tel: " + re.split("x", world.phone_number())[0],
        "e-mail": lambda: world.email(safe=False),
        "e-mail with accents": lambda: (
            f"{world['fr_FR'].first_name()}.{world['de_DE'].last_name()}@{fake.domain_name()}"
        ),
        "bank card": lambda: fake.credit_card_number(
            random.choice(["visa16", "mastercard", "amex", "discover", "jcb16"])
        ),
        "IBAN": world["de_DE"].iban,
    }
    harmless = {
        "checksum": lambda: random.choice([fake.md5, fake.sha1, fake.sha256])(),
        "UUID": lambda: str(fake.uuid4()),
        "ISBN or EAN": lambda: random.choice([fake.isbn10, fake.isbn13, fake.ean13, fake.ean8])(),
        "IP or MAC address": lambda: random.choice([fake.ipv4, fake.ipv6, fake.mac_address])(),
        "time": lambda: random.choice([fake.iso8601(), str(int(fake.unix_time())), str(int(1000 * fake.unix_time()))]),
        "price or position": lambda: random.choice([fake.pricetag(), f"{fake.latitude()}, {fake.longitude()}"]),
        "URL or user agent": lambda: random.choice([fake.uri, fake.user_agent])(),
    }
    return details, harmless


def covered(make: Maker, texts: list[str]) -> tuple[bool, bool]:
    """Whether all of a made-up value's letters are masked within a real text, and whether any are."""
    text, value = random.choice(texts)[:300], make()
    at = random.choice([0, *(gap.end() for gap in re.finditer(r"[^\W\d][ ，。]", text))])
    around = text[:at] + value + random.choice([" ", ", ", ". ", "，", "。", "\n"]) + text[at:]
    masked = {place for start, end in masked_ranges(around) for place in range(start, end)}
    first = len("Tel: ") if value.startswith("Tel: ") else 0
    places = [at + place for place in range(first, len(value)) if value[place].isalnum()]
    return masked.issuperset(places), not masked.isdisjoint(places)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="text files; each line is a real text")
    parser.add_argument("--each", type=int, default=1000, help="values of each kind")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random.seed(arguments.seed)
    Faker.seed(arguments.seed)
    texts = []
    for path in arguments.files:
        with InputFile(path).open_text() as stream:
            texts += [line.strip() for line in stream if len(line) > 40]
    hits = [(text, *place) for text in texts for place in masked_ranges(text)]
    print(f"{len(texts):,} real texts of {sum(map(len, texts)):,} characters have {len(hits):,} hits:")
    for text, start, end in hits:
        print(f"  {text[max(start - 25, 0) : start]}«{text[start:end]}»{text[end : end + 10]}")
    plain, (details, harmless) = [text for text in texts if not masked_ranges(text)], makers()
    for name, make in details.items():
        missed = sum(not covered(make, plain)[0] for _ in range(arguments.each))
        print(f"{name:<26}{missed / arguments.each:7.1%} missed, in whole or in part")
    for name, make in harmless.items():
        hit = sum(covered(make, plain)[1] for _ in range(arguments.each))
        print(f"{name:<26}{hit / arguments.each:7.1%} falsely masked")


if __name__ == "__main__":
    main()
