// A pick, a drop or a paste, from the originals to the page. It arrives where it was sent, or the user is told.

/**
 * @typedef {object} Delivery
 * @property {Parcel | Promise<Parcel>} parcel
 * @property {() => Place} aim Called in its turn.
 * @property {(target: Element, parcel: Parcel) => Promise<boolean>} give Whether it was taken.
 * @property {() => void} [withdraw] Tells the page that nothing comes.
 */

/** @param {Delivery} delivery */
function deliver({ parcel, aim, give, withdraw }) {
  const unreadable = () => void notify("unreadable");
  const unpacked = Promise.resolve(parcel).catch(unreadable);
  inTurn(async (wait) => {
    const [place, connection] = [aim(), new UploadConnection()];
    place.since = performance.now();
    wait.cancel = () => connection.cancel();
    const safe = await unpacked.then((original) => original && protectParcel(original, connection)).catch(unreadable);
    wait.cancel = () => {};

    const attempt = async (/** @type {Wait} */ wait, anyway = false) => {
      await returnCaret();
      layer().solid = false; // until the next step: a page may look for what is under a drop, and not at once
      const target = wait.elsewhere && !anyway ? null : place.findBeneath(anyway);
      const arrived = Boolean(safe && target && (await give(target, safe).catch(console.error)));
      wait.elsewhere ||= !target;
      wait.settle(arrived);
      return arrived;
    };
    const arrived = await attempt(wait);
    if (!arrived) withdraw?.();
    if (!safe) return connection.cancel();
    if (!arrived && !connection.begun) notify("changed");
    const again = () => inTurn(async (wait) => connection.report(await attempt(wait, true)));
    // A page that keeps its input outside the document has given up on it by now.
    connection.report(arrived, place.inPage ? again : undefined);
  });
}
