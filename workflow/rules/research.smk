# Discovery, adversary search and the article's open questions.
