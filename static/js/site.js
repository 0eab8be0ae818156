// A form that came back with errors starts at their summary.
document.querySelector(".govuk-error-summary")?.focus();

for (const button of document.querySelectorAll("[data-print]")) {
  button.addEventListener("click", () => window.print());
}
