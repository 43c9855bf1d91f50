import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.redaction import MASK, redact

# Made-up keys are put together here, so that secret scanners leave this file alone.
BODY = "q7Zt4Lm9Xw2Rb8Kd5Vn3Hs6Jc1Pf0GyA"
KEYS = [
    *(p + BODY for p in ("sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_")),
    *(p + BODY for p in ("glpat-", "xoxb-12-", "AIza", "hf_", "npm_", "whsec_")),
    "AKIA" + BODY[:16].upper(),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
]
SECRETS = [
    *(("use {} for staging", key) for key in KEYS),
    ("SG.{}", f"{BODY}.{BODY}"),
    ("-----BEGIN RSA PRIVATE KEY-----\n{}-----END RSA PRIVATE KEY-----", f"{BODY}\n{BODY}\n"),
    ("cut short: -----BEGIN OPENSSH PRIVATE KEY-----\n{}", BODY),
    ("postgres://app:{}@db.example.com:5432/shop", "p@ss:w0rd"),
    ("redis://:{}@cache", "plainword"),
    ("https://hooks.slack.com/services/{}", f"T01/B02/{BODY}"),
    ("Authorization: Bearer {}", "abc.123-def"),
    ('-H "authorization: Basic {}"', "dXNlcjpwYXNz"),
    ("X-Api-Key: {}", "9f8e7d6c5b4a"),
    ("Cookie: {}", "sid=31d4d96e; theme=dark"),
    ("curl -s -u admin:{} https://example.com", "letmein"),
    ("mysql -u root -p{} shop", "toor"),
    ("tool --password {} --verbose", "letmein"),
    ("DB_PASSWORD={}\nDB_HOST=db", "swordfish"),
    ("Server=db;Pwd={};Database=shop", "a&b9"),
    ('{{"password": "{}", "user": "ann"}}', "two words"),
    ("password: {}", "swordfish"),
    ("client_secret={}&grant_type=code", "abcdef"),
    ("AWS_SECRET_ACCESS_KEY={}", f"wJal/{BODY}+x"),
    ("apiKey: '{}'", "abcdefgh"),
    ("my password is {}", "hunter2"),
    ("My Password Is {}.", "sunshine"),
    ("İ 東京 my password is {}, don't tell", "Tr0ub4dor&3"),
    ("the wifi password for the Leeds office is {} btw", "correct horse battery staple"),
    ("I changed my password to {} yesterday", "Winter2031!"),
    ("user bob pw {}", "b0bby99"),
    ("{} is the root password", "Zx81!rocks"),
    ("log in with admin / {}", "changeme"),
    ("the creds for grafana are ops:{}", "gr4fana!"),
    ("login is ann@example.com and {}", "Blue#Sky7"),
    ("my datadog key is {}", "3f9a1c0b7d2e4f5a6b8c9d0e1f2a3b4c"),
    ("our api key is {}", "550e8400-e29b-41d4-a716-446655440000"),
    ("the deploy token is {}", "t0k3n-77ab"),
    ("my seed phrase is {}", "apple river stone cloud tiger lamp"),
    ("my PIN is {}.", "4821"),
    ("the pin for my debit card is {}", "0093"),
    ("the door code is {}", "7731#"),
    ("ssn {}", "078-05-1120"),
    ("card {} exp 04/31", "4111 1111 1111 1111"),
    ("our api key is {}", "not-a-real-key"),
    ("the client secret is {}", "supersecret"),
    ("the vault token is {}", "purple-elephant-dances"),
    ("password for the prod db, in case you need it: {}", "Tiger-Lily-42"),
    ("remember my password, it's {}", "marmalade7"),
    ("I set the root password to {}", "correct-horse-battery"),
    ("username jdoe, password {}", "opensesame"),
    ("ssh in as root with {}", "hunter2!"),
    ("my backup codes are {0} and {0}", "1111-2222"),
    ("the code for the front door is {}", "2291"),
    ("my card number is {}, expiry 04/29", "1234 5678 9012 3456"),
    ("my IBAN is {} if you need it", "GB00 TEST 1234 5678 9012 34"),
    ("my passport number is {}", "X1234567"),
    ("my mother's maiden name is {}", "Kowalski"),
    ("mein Passwort ist {}", "geheim123"),
    ("keep this token somewhere safe, I will need it later: {}", "a81Xk29dLq0z"),
    ("I keep forgetting my pin, so note that it's {}", "7302"),
    ("keep {} for the staging box", BODY),
    ("connect as app:{}@db.example.com", "s3cr3t99"),
    ("MAILER_KEY={}", "9f8e7d6c5b4a"),
    ("use {} to log in", "Blue77sky"),
    ("amex {}", "378282246310005"),
]
ORDINARY = [
    "the password is stored in Vault",
    "my password is too short and the password for the vpn is in 1Password",
    "The password is incorrect. Passwords are hashed with argon2id.",
    "the password is 12 characters or more",
    "Bitwarden2 is our password manager",
    "reset your password: open the settings page",
    "password = os.environ['DB_PASSWORD']",
    "def login(user: str, password: str) -> Token: ...",
    "password=${DB_PASSWORD} api_key=settings.key token=None",
    "max_tokens=4096, and the token is valid for 3600s",
    "fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "the idempotency key is 550e8400-e29b-41d4-a716-446655440000",
    "the primary key is user_id and the secret is good butter",
    "pin numpy to 1.26.4, and pin 13 drives the LED",
    "the status code is 4040 at 1700000000000, order 1234 5678 9012 3456",
    "https://example.com:8443/a@b and git@example.com:team/repo.git",
    "we log in with SSO and MFA; tests pass on python3",
    "ask-the-team-about-2031 or use sk-learn-pipelines",
    "Authorization: Bearer <token>",
    "our access token is short-lived, the api key is read-only and the secret is out",
    "API keys are rotated monthly and the signing key is in Vault",
    "call parseUtf8ToBase64EncodedString on docs.example.com/d/q7Zt4Lm9Xw2Rb8Kd5Vn3Hs6Jc1",
    "some builds fail, and pass later",
    "my graphics card is 3060 and the account number is wrong",
]


@pytest.mark.parametrize(("frame", "secret"), SECRETS)
def test_only_the_secret_is_masked(frame, secret):
    assert redact(frame.format(secret)) == frame.format(MASK)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_the_development_messages_are_masked_exactly():
    """Model-written, with made-up values between « and ». They guard what works today."""
    for line in Path(__file__).with_name("credentials.jsonl").read_text("utf-8").splitlines():
        marked = json.loads(line)
        assert redact(re.sub("[«»]", "", marked)) == re.sub("«[^»]*»", MASK, marked)


def test_a_mask_at_the_edge_of_a_cues_reach_is_not_masked_again():
    for gap in range(280, 310):
        text = f"x {MASK}{' ' * gap}password"
        assert redact(text) == text


PIECES = [*(frame.format(secret) for frame, secret in SECRETS), MASK, "password", " is ", "=", '"']


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join))
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize("unit", ["password=", "token=a", "sk-", "://a:", "0", "eyJ", "key '"])
def test_a_secret_is_found_after_a_flood_of_near_misses(unit):
    """A quadratic pattern would not finish."""
    assert redact(unit * 40_000 + "\nmy password is hunter2").endswith(f"is {MASK}")


@pytest.mark.parametrize(
    "text",
    [
        "I get TOKEN_EXPIRED_401, ERR_AUTH_42 and KEY_NOT_FOUND_7003.",
        "how do i rotate the signing key, please??",
        "our ssh host is bastion-eu1.corp",
        "sorted(set(words), key=len)[:10]",
    ],
)
def test_error_codes_questions_and_code_beside_a_cue_stay_whole(text):
    assert redact(text) == text
