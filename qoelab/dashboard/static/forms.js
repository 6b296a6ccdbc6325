// Turns a name that was picked from a field's list into a ticked box, so that the field is free for the next.
for (const input of document.querySelectorAll("input[list]")) {
  input.addEventListener("input", (event) => {
    // Typing "p1" must not end the entry of "p10", so only a pick counts.
    const isPick = !event.inputType || event.inputType === "insertReplacementText";
    if (!isPick || ![...input.list.options].some((option) => option.value === input.value)) return;
    const box = Object.assign(document.createElement("input"), { type: "checkbox", name: input.name, value: input.value });
    box.defaultChecked = true;
    const chip = Object.assign(document.createElement("label"), { className: "chip" });
    chip.append(box, input.value);
    input.parentElement.querySelector(".chips").append(chip);
    input.value = "";
  });
}

// Leaves the empty fields out of the address. A form with none filled keeps them, to show that it was sent.
for (const form of document.forms) {
  form.addEventListener("formdata", ({ formData }) => {
    const filled = [...formData].filter(([, value]) => value !== "");
    if (!filled.some(([name]) => form.querySelector(`[name="${name}"]:not([type=hidden])`))) return;
    for (const name of new Set(formData.keys())) formData.delete(name);
    for (const [name, value] of filled) formData.append(name, value);
  });
}
