// Scripts write addresses as if there were one account. They reach the server and the browser's storage only through here.
const { accountPath = "", asAccount = "" } = document.documentElement.dataset;

/** What a button that posts adds to its label, such as " as @support". It is empty if there is only one account. */
export { asAccount };

/** Puts a path under this page's account, unless it already names one. */
export const inAccount = (address) => String(address).replace(/^\/(?!\/|a\/)/, `${accountPath}/`);

export const fetchInAccount = (address, options) => fetch(inAccount(address), options);

export const storage = {
  get: (key) => sessionStorage.getItem(accountPath + key),
  set: (key, value) => sessionStorage.setItem(accountPath + key, value),
  remove: (key) => sessionStorage.removeItem(accountPath + key),
};

addEventListener("submit", ({ target }) => target.matches("[action='/sign-out']") && sessionStorage.clear());
