import { find } from "./dom.js";
import { addRevealButtons } from "./forms.js";
import { mountAccount } from "./panels/account.js";
import { mountDictionary } from "./panels/dictionary.js";
import { mountEngines } from "./panels/engines.js";
import { mountPassword } from "./panels/password.js";
import { mountVault } from "./panels/vault.js";
import { mountTabs } from "./tabs.js";

const showTab = mountTabs(find(document, "[role=tablist]"));
addRevealButtons();
mountPassword(find(document, "#password"));
mountVault(find(document, "#vault"), () => showTab("vault"));
mountAccount(find(document, "#account"));
mountDictionary(find(document, "#dictionary"));
mountEngines(find(document, "#engines"));
