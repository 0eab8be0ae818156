from django.shortcuts import get_object_or_404

from cmweb.accounts.models import User
from cmweb.accounts.permissions import require_role
from cmweb.plans.models import Plan


def plan_for(user: User, plan_id: int) -> Plan:
    require_role(user, "officer")
    plans = Plan.objects.select_related("extract__series", "current__policy")
    return get_object_or_404(plans, pk=plan_id, extract__series__officers=user)
