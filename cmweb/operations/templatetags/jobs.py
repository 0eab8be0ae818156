from django import template

from cmweb.extracts.store.failures import failure_message

register = template.Library()
register.filter(failure_message)
