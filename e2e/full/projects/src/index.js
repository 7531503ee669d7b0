import { lookupsInPage } from "../lookups.js";

lookupsInPage().then((text) => {
  document.querySelector("output").textContent = text;
});
