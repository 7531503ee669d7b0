from django.contrib.auth.forms import UserCreationForm
from django.urls import path
from django.views.generic import CreateView

sign_up = CreateView.as_view(
    form_class=UserCreationForm, template_name="sign-up.html", success_url="/welcome"
)
urlpatterns = [path("sign-up", sign_up)]
