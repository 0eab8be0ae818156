import time

from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value


def code_for(secret, steps_ahead=0):
    """What an authenticator app shows. Each code works once, so a second one must be ahead."""
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + steps_ahead))
