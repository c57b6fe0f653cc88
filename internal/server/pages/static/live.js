// Keeps the content of a page current without disturbing its reader, and says so whenever it cannot.
const content = () => document.querySelector("#content");
const focusable = () => [...content().querySelectorAll("a, button, [tabindex]")];
const identity = element => element.getAttribute("href") ?? element.getAttribute("role") ?? element.textContent;
let served = content()?.outerHTML, updatedAt = new Date();

// Says how many of the grid's columns are out of sight.
function countHiddenHosts() {
  const box = document.querySelector(".scroll");
  if (!box) return;
  const [names, ...hosts] = [...box.querySelectorAll("thead th")].map(cell => cell.getBoundingClientRect());
  const right = box.getBoundingClientRect().left + box.clientLeft + box.clientWidth;
  const before = hosts.filter(host => host.left < names.right - 1).length, after = hosts.filter(host => host.right > right + 1).length;
  const more = n => `${n} more ${n == 1 ? "host" : "hosts"}`;
  document.querySelector(".more-hosts").textContent = [before && `← ${more(before)}`, after && `${more(after)} →`].filter(Boolean).join(" · ");
}

function replace(fresh) {
  const focused = focusable().find(element => element == document.activeElement);
  const alike = () => focusable().filter(element => identity(element) == identity(focused));
  const nth = focused && alike().indexOf(focused);
  const {scrollLeft: left, scrollTop: top} = document.querySelector(".scroll") ?? {};
  served = fresh.outerHTML;
  content().replaceWith(fresh);
  countHiddenHosts();
  fresh.querySelector(".scroll")?.scrollTo({left, top});
  if (focused) alike()[nth]?.focus({preventScroll: true});
}

// Returns why the page is out of date, or nothing.
async function update() {
  const response = await fetch(location.href, {signal: AbortSignal.timeout(10000)});
  if (response.status == 401) return "you have been signed out. Reload to sign in";
  if (response.status == 404) return "this check has been removed, or has given way to a newer one";
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("#content");
  if (!fresh) return "the service does not answer";
  if (fresh.outerHTML == served) return;
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(content(), true)) return "updates wait while text is selected";
  replace(fresh);
}

async function refresh() {
  const trouble = await update().catch(() => "the service does not answer");
  if (!trouble) updatedAt = new Date();
  document.querySelector("#stale").textContent = trouble ? `Not updated since ${updatedAt.toLocaleTimeString()}: ${trouble}.` : "";
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, 3000);
}

if (content()) {
  setTimeout(poll, 1000);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  document.addEventListener("scroll", countHiddenHosts, true);
  addEventListener("resize", countHiddenHosts);
  countHiddenHosts();
}
