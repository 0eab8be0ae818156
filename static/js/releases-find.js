// Works out a file's checksum in the browser, so that a stray file is never uploaded.
const chooser = document.querySelector("#stray-file");
const note = document.querySelector("#stray-file-note");

// Browsers offer hashing only to pages that are served securely.
chooser.closest("[hidden]").hidden = !crypto.subtle;

chooser.addEventListener("change", async () => {
  const [file] = chooser.files;
  if (!file) return;
  note.textContent = "Reading the file…";
  try {
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    const hex = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
    chooser.form.elements.sha256.value = hex;
    note.textContent = "Its checksum is filled in below.";
  } catch {
    note.textContent = "The browser cannot read this file. It may be too large: use a command below.";
  }
});
