/** The one script that a page may run. Every page can be read and searched without it. */
export const SCRIPT = `
for (const filter of document.querySelectorAll('input.filter')) {
  filter.oninput = () => {
    const words = filter.value.toLowerCase().replaceAll('sha256:', '').split(/\\s+/);
    for (const row of filter.nextElementSibling.tBodies[0].rows) {
      const text = (row.textContent + ' ' + (row.dataset.words ?? '')).toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
  };
  addEventListener('pageshow', filter.oninput);
}

// The home page asks the share as the user types, one question at a time.
const search = document.querySelector('#search');
let asking = false;
search?.addEventListener('input', async () => {
  if (asking) return;
  asking = true;
  try {
    for (let asked; asked !== search.value; ) {
      asked = search.value;
      const query = '?q=' + encodeURIComponent(asked);
      const response = await fetch(location.origin + location.pathname + query);
      const results = new DOMParser().parseFromString(await response.text(), 'text/html').querySelector('#results');
      if (!results) return search.form.submit();
      document.querySelector('#results').replaceChildren(...results.childNodes);
      history.replaceState(null, '', query);
    }
  } finally {
    asking = false;
  }
});

for (const button of document.querySelectorAll('.command button')) {
  button.onclick = async () => {
    const command = button.previousElementSibling;
    getSelection().selectAllChildren(command);
    // A share on plain HTTP has no navigator.clipboard.
    const copied = await navigator.clipboard?.writeText(command.textContent).then(() => true, () => false);
    button.textContent = copied || document.execCommand('copy') ? 'Copied' : 'Selected';
    setTimeout(() => (button.textContent = 'Copy'), 2000);
  };
}
`;
