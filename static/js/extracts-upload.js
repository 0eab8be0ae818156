// Sends the file in pieces, each of which the server encrypts before it touches a disk.
const form = document.querySelector("#upload");
const input = form.querySelector('input[type="file"]');
const button = form.querySelector("button");
const sending = document.querySelector("#sending");
const problem = document.querySelector("#problem");
const PAUSES = [1, 2, 5, 10, 20];
let discard = null;

class Refusal extends Error {}

async function post(url, body) {
  const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
  const response = await fetch(url, { method: "POST", headers, body });
  if (response.headers.get("Content-Type") === "application/json") {
    const answer = await response.json();
    if (answer.problem) throw new Refusal(answer.problem);
    return answer;
  }
  if (response.status === 413) {
    throw new Refusal("A server on the way refused a piece as too large. Tell an administrator.");
  }
  if (response.status < 500) {
    throw new Refusal("You have been signed out, or the upload was discarded. Reload this page.");
  }
  throw new Error(response.statusText);
}

// Sending a piece twice does no harm, so a short break in the network does not lose the upload.
async function patiently(url, body) {
  for (const seconds of PAUSES) {
    try {
      return await post(url, body);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }
  return post(url, body);
}

function report(words, share) {
  sending.hidden = false;
  sending.querySelector("label").textContent = words;
  sending.querySelector("progress").value = share;
}

function fields(file) {
  const data = new FormData(form);
  data.delete("file");
  data.set("name", file?.name ?? "");
  data.set("size", file?.size ?? "");
  return data;
}

async function upload(file) {
  if (!file) throw new Refusal("Choose a file to upload.");
  const started = await post(form.dataset.begin, fields(file));
  discard = () => navigator.sendBeacon(started.discard, fields());
  for (let start = 0, position = 0; start < file.size; start += started.piece_bytes, position++) {
    report(`Uploading: ${Math.floor((100 * start) / file.size)}%`, start / file.size);
    await patiently(`${started.pieces}${position}/`, file.slice(start, start + started.piece_bytes));
  }
  report("Uploaded. Looking at the file…", 1);
  const finished = await patiently(started.finish, fields(file));
  discard = null;
  location.assign(finished.next);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  button.disabled = problem.hidden = true;
  try {
    await upload(input.files[0]);
  } catch (error) {
    discard?.();
    discard = null;
    problem.querySelector("p").textContent =
      error instanceof Refusal
        ? error.message
        : "The upload was interrupted, and nothing of it is kept. Try again.";
    sending.hidden = true;
    button.disabled = problem.hidden = false;
    problem.focus();
  }
});

addEventListener("beforeunload", (event) => discard && event.preventDefault());
addEventListener("pagehide", () => discard?.());
