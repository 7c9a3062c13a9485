// What a box needs of the browser.

// Each box holds one of the six connections that a browser opens to a host.
const maxSeats = 4;

/** @returns {[title: string, story: string] | undefined} why no box can run here */
export function findUnfitness() {
  if (!isSecureContext) {
    return ["This page needs HTTPS", "Over plain HTTP a browser withholds the cryptography that a box needs. Open the station by https://, or as localhost on its own machine."];
  }
  if (typeof WebAssembly === "undefined") {
    return ["WebAssembly is switched off", "Tasks are WebAssembly programs. Allow it for this site, or use another browser."];
  }
  if (!navigator.locks) {
    return ["This browser is too old", "A box needs Web Locks, which current releases of Chrome, Edge, Firefox and Safari have."];
  }
  return undefined;
}

/**
 * Takes the first of this browser's boxes that no other tab runs. Holding its lock also
 * tells the browser not to freeze a hidden tab.
 * @returns {Promise<{seat: number, leave: () => void}>}
 */
export async function takeSeat() {
  for (let seat = 0; seat < maxSeats; seat++) {
    /** @type {(() => void) | undefined} */
    const leave = await new Promise((resolve, reject) => {
      /** @param {Lock | null} lock */
      const hold = (lock) => (lock ? new Promise((release) => resolve(() => release(undefined))) : resolve(undefined));
      navigator.locks.request(`oddci-box-${seat}`, { ifAvailable: true }, hold).catch(reject);
    });
    if (leave) return { seat, leave };
  }
  throw new Error(`${maxSeats} tabs of this browser are boxes already: give one of them more cores instead`);
}
