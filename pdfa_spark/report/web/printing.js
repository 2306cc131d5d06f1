// Paper cannot be clicked, so what the panel has folded away is opened for it.

const UNFOLDINGS = 2; // of each long list, which then has some hundred rows. The rest is counted under it.

function unfoldPanel() {
  for (const details of panel.querySelectorAll("details")) {
    details.open = true;
    details.ontoggle?.(); // the event would come after the print
  }
  for (let round = 0; round < UNFOLDINGS; round++)
    for (const more of panel.querySelectorAll(".more-rows")) more.click();
}

// Browsers differ in which of the two they send.
let isUnfolded = false;
function setPrinting(isPrinting) {
  if (isPrinting && !isUnfolded) unfoldPanel();
  isUnfolded = isPrinting;
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").onchange = ({ matches }) => setPrinting(matches);
