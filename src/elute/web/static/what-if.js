// Updates the prediction on the what-if page whenever its form changes.

import { clearNotification, getFormEntries, sendRequest } from "./page.js";

// Browsers limit the rate of history.replaceState calls, so the URL update is debounced.
const URL_UPDATE_DELAY_MS = 150;

/** Attach the event handlers to the what-if `form`. */
function initializeWhatIf(form) {
  const pageUrl = form.getAttribute("action");
  const predictionElement = document.getElementById("prediction");
  const getQuery = () => String(getFormEntries(form));
  let displayedQuery = getQuery();
  let isUpdating = false;
  let urlUpdateTimer;

  /** Request predictions until the display matches the form. One request at a time, so that a slider builds no queue. */
  async function updatePrediction() {
    if (isUpdating) return;
    isUpdating = true;
    predictionElement.ariaBusy = "true";
    while (getQuery() !== displayedQuery) {
      const query = getQuery();
      const response = await sendRequest(`${pageUrl}/prediction?${query}`);
      if (!response) break;
      predictionElement.innerHTML = await response.text();
      displayedQuery = query;
      clearNotification();
    }
    isUpdating = false;
    predictionElement.ariaBusy = "false";
    clearTimeout(urlUpdateTimer);
    urlUpdateTimer = setTimeout(
      () => history.replaceState(null, "", `${pageUrl}?${displayedQuery}`),
      URL_UPDATE_DELAY_MS,
    );
  }

  /** Reload the page with the descriptor values that follow from `select`: the model, or the starting formulation. */
  function reloadWithInitialValues(select) {
    const entries = select.name === "start" ? getFormEntries(form) : new URLSearchParams({ MODEL: select.value });
    entries.delete("value");
    location.assign(`${pageUrl}?${entries}#${select.id}`);
  }

  form.addEventListener("input", ({ target }) => {
    if (target.name === "MODEL" || target.name === "start") {
      reloadWithInitialValues(target);
      return;
    }
    synchronizeSlider(target);
    updatePrediction();
  });
  // Pressing Enter in a field must not save the prediction. form.submit() fires no submit event.
  form.addEventListener("submit", (event) => event.preventDefault());
  form.querySelector("[data-save]")?.addEventListener("click", () => form.submit());
}

/** Copy the value of `changedInput` between a slider and its number input. */
function synchronizeSlider(changedInput) {
  const slider = changedInput.closest(".slider");
  if (!slider) return;
  for (const input of slider.querySelectorAll("input")) {
    if (input !== changedInput) input.value = changedInput.value;
  }
}

const whatIfForm = document.querySelector("form[data-what-if]");
if (whatIfForm) initializeWhatIf(whatIfForm);
