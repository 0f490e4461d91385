const reference = document.getElementById("reference");
SwaggerUIBundle({ domNode: reference, url: reference.dataset.schema, validatorUrl: null, deepLinking: true });
