// Saves each file that the server puts in this block's value, so that nothing is written on the server.
watch("value", () => {
  const bytes = Uint8Array.from(atob(props.value.base64), (character) => character.charCodeAt(0));
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(new Blob([bytes])),
    download: props.value.name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
});
