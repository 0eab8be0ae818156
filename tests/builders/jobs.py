from cmweb.jobs import runner
from cmweb.jobs.models import Job, State


def run_jobs():
    """Runs every queued job in this process, and those that they queue. Returns them as ended."""
    ran = []
    while job := Job.objects.filter(state=State.QUEUED).order_by("pk").first():
        runner.run(job.pk)
        job.refresh_from_db()
        ran.append(job)
    return ran
