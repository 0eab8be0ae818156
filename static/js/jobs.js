// Follows each job on the page, and shows the page anew when one ends.
const FIRST_PAUSE = 150;
const LONGEST_PAUSE = 1000;

function showAgain() {
  // Not reload(), which would send the form again if this page answered one.
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
  location.replace(location.href);
}

async function follow(card) {
  const words = card.querySelector('[role="status"]');
  const say = (text) => {
    // A screen reader repeats the line each time it is written.
    if (words.textContent !== text) words.textContent = text;
  };
  for (let pause = FIRST_PAUSE; card.isConnected; pause = Math.min(pause * 1.15, LONGEST_PAUSE)) {
    await new Promise((resume) => setTimeout(resume, pause));
    try {
      const response = await fetch(card.dataset.job, { redirect: "manual" });
      if (response.status >= 500) throw new Error(response.statusText);
      const job = response.ok ? await response.json() : { active: false };
      if (!job.active) return showAgain();
      card.querySelector("progress").value = job.percent;
      say(job.words);
    } catch {
      say("The site is not answering. The job is safe, and this page will keep trying.");
    }
  }
}

document.querySelectorAll("[data-job]").forEach(follow);
