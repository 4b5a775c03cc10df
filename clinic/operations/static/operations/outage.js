"use strict";

// A reload posts the form again, where a link would drop it.
document.getElementById("again").addEventListener("click", () => location.reload());
