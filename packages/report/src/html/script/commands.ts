// Makes a command's copy button work.
import { browser, type PageElement } from "./dom.js";

/** How long the button says what happened. */
const FEEDBACK_MS = 2000;

export function addCopying(command: PageElement): void {
  const button = command.querySelector("button");
  const idleText = button.textContent;
  button.addEventListener("click", async () => {
    const isCopied = await copyTextOf(command.querySelector("pre"));
    button.textContent = isCopied ? "Copied" : "Selected";
    setTimeout(() => {
      button.textContent = idleText;
    }, FEEDBACK_MS);
  });
}

/** If the browser refuses to copy, the text is left selected for the reader to copy. */
async function copyTextOf(element: PageElement): Promise<boolean> {
  try {
    await browser.navigator.clipboard.writeText(element.textContent);
    return true;
  } catch {
    // A page that is served over plain HTTP, as a CI server's artifacts often are, has no `navigator.clipboard`.
    browser.getSelection().selectAllChildren(element);
    return browser.document.execCommand("copy");
  }
}
